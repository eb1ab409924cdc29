"""For each stored layer type, the helper that `Layer` calls, and how."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle.config import builder, checks
from paddle.config.errors import ConfigError
from paddle.trainer_config_helpers import layers as helpers
from paddle.trainer_config_helpers.attrs import ParamAttr
from paddle.trainer_config_helpers.layer_output import LayerOutput, from_data
from paddle.trainer_config_helpers.layers.definition import BiasAttr, Weighted, define_layer
from paddle.trainer_config_helpers.poolings import AvgPooling, MaxPooling


class Recipe:
    """`inputs` names the helper's argument for each input, in the stored order.

    `*x` takes any number as a list, `x?` may be left out, and `terms` stands for projections.
    `renamed` maps stored fields to the helper's words for them. The helper always gets `fixed`.
    """

    def __init__(
        self,
        helper: Callable[..., object],
        inputs: str = "input",
        has_bias: bool = False,
        fixed: dict[str, Any] | None = None,
        **renamed: str,
    ) -> None:
        words = inputs.split()
        self.helper = helper
        self.keywords = checks.argument_names(helper)
        self.takes_terms = inputs == "terms"
        self.takes_list = "*" in inputs
        self.list_position = inputs.partition("*")[0].count(" ")
        self.roles = ["input"] if self.takes_terms else [word.strip("*?") for word in words]
        self.required = sum(not word.endswith("?") for word in words)
        self.has_bias = has_bias
        self.fixed = fixed or {}
        self.renamed = renamed


def _plain_cost(type: str, inputs: str) -> Recipe:
    def define(name: str, coeff: float = 1.0, **layers: LayerOutput) -> None:
        define_layer(name, type, 1, list(layers.values()), coeff=coeff)

    return Recipe(define, inputs)


def _data_norm(
    name: str, input: LayerOutput, param_attr: ParamAttr, data_norm_strategy: str = "z-score"
) -> None:
    checks.choice(
        data_norm_strategy, "data_norm_strategy", ["z-score", "min-max", "decimal-scaling"]
    )
    source = Weighted(
        from_data(input, "the input"), [5, input.size], param_attr, {"is_static": True}
    )
    define_layer(name, "data_norm", input.size, [source], data_norm_strategy=data_norm_strategy)


def _pooling(type: str) -> Recipe:
    def define(
        name: str,
        input: LayerOutput,
        bias_attr: BiasAttr,
        trans_type: str = "non-seq",
        stride: int = -1,
        average_strategy: str = "average",
        output_max_index: bool | None = None,
    ) -> None:
        pooling = MaxPooling(output_max_index) if type == "max" else AvgPooling(average_strategy)
        helpers.pooling_layer(input, pooling, name, bias_attr, trans_type, stride)

    return Recipe(define, seq_pool_stride="stride")


def _one_step(
    name: str,
    input: LayerOutput,
    trans_type: str = "non-seq",
    stride: int = -1,
    select_first: bool = False,
) -> None:
    (helpers.first_seq if select_first else helpers.last_seq)(input, name, trans_type, stride)


def _seq_slice(
    name: str,
    input: LayerOutput,
    first: LayerOutput,
    second: LayerOutput | None = None,
    select_first: bool = False,
) -> None:
    starts, ends = (first, second) if second or select_first else (None, first)
    helpers.seq_slice_layer(input, starts, ends, name)


def _seq_reshape(name: str, input: LayerOutput, size: int, bias_attr: BiasAttr) -> None:
    helpers.seq_reshape_layer(input, size, name=name, bias_attr=bias_attr)


def _repeat(
    name: str,
    input: LayerOutput,
    num_filters: int,
    act: Any,
    as_row_vector: bool = True,
    user_arg: str = "",
) -> None:
    by_rows = as_row_vector and not checks.choice(user_arg, "user_arg", ["", "as_col_vec"])
    helpers.repeat_layer(input, num_filters, by_rows, act, name)


def _maxid(name: str, input: LayerOutput, beam_size: int | None = None) -> None:
    layer = helpers.maxid_layer(input, name)
    if beam_size is not None:
        builder.current().layers[layer.full_name].beam_size = checks.size(beam_size, "beam_size")


def _get_output(name: str, input: LayerOutput) -> None:
    helpers.get_output_layer(input, input.outputs[-1], name)


def _norm(
    name: str, input: LayerOutput, param_attr: ParamAttr, window: int = 0, **rest: float
) -> None:
    if window:
        helpers.img_cmrnorm_layer(input, window, rest["scale"], rest["power"], name)
    else:
        helpers.cross_channel_norm_layer(input, name, param_attr)


def _nce(
    name: str,
    input: list[LayerOutput],
    param_attr: list[ParamAttr],
    bias_attr: BiasAttr,
    num_classes: int | None = None,
    num_neg_samples: int = 10,
    neg_sampling_dist: list[float] | None = None,
) -> None:
    """The last input is a weight if it is one column and follows a data layer, the label."""
    weighted = len(input) > 2 and input[-1].size == 1 and input[-2].layer_type == "data"
    count = len(input) - 1 - weighted
    weight = input[-1] if weighted else None
    helpers.nce_layer(
        input[:count],
        input[count],
        num_classes,
        param_attr[:count],
        weight,
        num_neg_samples,
        neg_sampling_dist,
        name,
        bias_attr,
    )


def _selective_fc(
    name: str,
    input: list[LayerOutput],
    size: int,
    param_attr: list[ParamAttr],
    act: Any,
    bias_attr: BiasAttr,
    has_selected_colums: bool = True,
    selective_fc_pass_generation: bool = False,
    selective_fc_full_mul_ratio: float = 0.02,
) -> None:
    if has_selected_colums and len(input) < 2:
        raise ConfigError(
            "with has_selected_colums, the last of several inputs selects the columns"
        )
    count = len(input) - has_selected_colums
    helpers.selective_fc_layer(
        input[:count],
        size,
        input[-1],
        act,
        name,
        selective_fc_pass_generation,
        has_selected_colums,
        selective_fc_full_mul_ratio,
        param_attr[:count],
        bias_attr,
    )


def _convolution(trans: bool, layer_type: str | None = None) -> Recipe:
    # Unlike the helper's, a stored convolution has a bias for each output by default.
    def define(
        name: str,
        input: LayerOutput,
        num_filters: int,
        param_attr: ParamAttr,
        act: Any,
        bias_attr: BiasAttr,
        shared_biases: bool = False,
        **window: Any,
    ) -> None:
        helpers.img_conv_layer(
            input,
            num_filters=num_filters,
            name=name,
            act=act,
            bias_attr=bias_attr,
            param_attr=param_attr,
            shared_biases=shared_biases,
            trans=trans,
            layer_type=layer_type,
            **window,
        )

    return Recipe(define, has_bias=True)


_CELL: dict[str, Any] = {
    "has_bias": True,
    "reversed": "reverse",
    "active_gate_type": "gate_act",
    "active_state_type": "state_act",
}

RECIPES = {
    "addto": Recipe(helpers.addto_layer, "*input", has_bias=True),
    "auc-validation": _plain_cost("auc-validation", "input label weight?"),
    "average": _pooling("average"),
    "batch_norm": Recipe(helpers.batch_norm_layer, has_bias=True),
    "bilinear_interp": Recipe(helpers.bilinear_interp_layer),
    "blockexpand": Recipe(helpers.block_expand_layer),
    "clip": Recipe(helpers.clip_layer),
    "concat": Recipe(helpers.concat_layer, "*input"),
    "concat2": Recipe(helpers.concat_layer, "terms"),
    "conv": _convolution(False),
    "conv_shift": Recipe(helpers.conv_shift_layer, "a b"),
    "convex_comb": Recipe(helpers.linear_comb_layer, "weights vectors"),
    "convt": _convolution(True),
    "cos": Recipe(helpers.cos_sim, "a b", cos_scale="scale"),
    "cos_vm": Recipe(helpers.cos_sim, "a b", cos_scale="scale"),
    "crf": Recipe(helpers.crf_layer, "input label weight?"),
    "crf_decoding": Recipe(helpers.crf_decoding_layer, "input label?"),
    "crop": Recipe(helpers.crop_layer, "*input"),
    "ctc": Recipe(helpers.ctc_layer, "input label"),
    "cudnn_batch_norm": Recipe(helpers.batch_norm_layer, has_bias=True),
    "cudnn_conv": _convolution(False, "cudnn_conv"),
    "cudnn_convt": _convolution(True, "cudnn_convt"),
    "data": Recipe(helpers.data_layer, ""),
    "data_norm": Recipe(_data_norm),
    "dot_prod": Recipe(helpers.dot_prod_layer, "input1 input2"),
    "eos_id": Recipe(helpers.eos_layer),
    "exconv": _convolution(False, "exconv"),
    "exconvt": _convolution(True, "exconvt"),
    "expand": Recipe(helpers.expand_layer, "input expand_as", trans_type="expand_level"),
    "factorization_machine": Recipe(helpers.factorization_machine),
    "fc": Recipe(helpers.fc_layer, "*input", has_bias=True),
    "featmap_expand": Recipe(_repeat),
    "gated_recurrent": Recipe(helpers.grumemory, **_CELL),
    "get_output": Recipe(_get_output),
    "gru_step": Recipe(helpers.gru_step_layer, "input output_mem", **_CELL),
    "hsigmoid": Recipe(helpers.hsigmoid, "*input label", has_bias=True),
    "huber": Recipe(helpers.huber_classification_cost, "input label"),
    "huber_classification": Recipe(helpers.huber_classification_cost, "input label"),
    "huber_regression": Recipe(helpers.huber_regression_cost, "input label"),
    "interpolation": Recipe(helpers.interpolation_layer, "weight *input"),
    "kmax_seq_score": Recipe(helpers.kmax_seq_score_layer),
    "l2_distance": Recipe(helpers.l2_distance_layer, "x y"),
    "lambda_cost": Recipe(helpers.lambda_cost, "input score"),
    "lstm_step": Recipe(helpers.lstm_step_layer, "input state", **_CELL),
    "lstmemory": Recipe(helpers.lstmemory, **_CELL),
    "max": _pooling("max"),
    "maxid": Recipe(_maxid),
    "maxout": Recipe(helpers.maxout_layer),
    "mixed": Recipe(helpers.mixed_layer, "terms", has_bias=True),
    "multi-class-cross-entropy": Recipe(helpers.cross_entropy, "input label weight?"),
    "multi_binary_label_cross_entropy": Recipe(
        helpers.multi_binary_label_cross_entropy, "input label"
    ),
    "multi_class_cross_entropy_with_selfnorm": Recipe(
        helpers.cross_entropy_with_selfnorm, "input label"
    ),
    "multiplex": Recipe(helpers.multiplex_layer, "*input"),
    "nce": Recipe(_nce, "*input", has_bias=True),
    "norm": Recipe(_norm),
    "out_prod": Recipe(helpers.out_prod_layer, "input1 input2"),
    "pad": Recipe(helpers.pad_layer),
    "pnpair-validation": _plain_cost("pnpair-validation", "input label query weight?"),
    "pool": Recipe(helpers.img_pool_layer),
    "power": Recipe(helpers.power_layer, "weight input"),
    "prelu": Recipe(helpers.prelu_layer),
    "print": Recipe(helpers.printer_layer, "*input", user_arg="format"),
    "rank-cost": Recipe(helpers.rank_cost, "left right label weight?"),
    "recurrent": Recipe(helpers.recurrent_layer, has_bias=True, reversed="reverse"),
    "resize": Recipe(helpers.resize_layer),
    "rotate": Recipe(helpers.rotate_layer),
    "row_conv": Recipe(helpers.row_conv_layer, context_length="context_len"),
    "row_l2_norm": Recipe(helpers.row_l2_norm_layer),
    "sampling_id": Recipe(helpers.sampling_id_layer),
    "scale_shift": Recipe(helpers.scale_shift_layer, has_bias=True),
    "scale_sub_region": Recipe(helpers.scale_sub_region_layer, "input indices"),
    "scaling": Recipe(helpers.scaling_layer, "weight input"),
    "selective_fc": Recipe(_selective_fc, "*input", has_bias=True),
    "seq_slice": Recipe(_seq_slice, "input first second?"),
    "seqconcat": Recipe(helpers.seq_concat_layer, "a b"),
    "seqfirstins": Recipe(_one_step, fixed={"select_first": True}, seq_pool_stride="stride"),
    "seqlastins": Recipe(_one_step, seq_pool_stride="stride"),
    "seqreshape": Recipe(_seq_reshape),
    "slope_intercept": Recipe(helpers.slope_intercept_layer),
    "smooth_l1": Recipe(helpers.smooth_l1_cost, "input label"),
    "soft_binary_class_cross_entropy": _plain_cost(
        "soft_binary_class_cross_entropy", "input label weight?"
    ),
    "spp": Recipe(helpers.spp_layer),
    "square_error": Recipe(helpers.square_error_cost, "input label weight?"),
    "sub_nested_seq": Recipe(helpers.sub_nested_seq_layer, "input selected_indices"),
    "subseq": Recipe(helpers.sub_seq_layer, "input offsets sizes"),
    "sum_cost": Recipe(helpers.sum_cost),
    "sum_to_one_norm": Recipe(helpers.sum_to_one_norm_layer),
    "switch_order": Recipe(helpers.switch_order_layer),
    "tensor": Recipe(helpers.tensor_layer, "a b", has_bias=True),
    "trans": Recipe(helpers.trans_layer),
    "warp_ctc": Recipe(helpers.warp_ctc_layer, "input label"),
}
