"""The names of PaddlePaddle v0.9 to v0.11's config language, by module.

A module that defines one of its names exports it. Those that are out of scope get a stand-in that
says so when it is used.
"""

from __future__ import annotations

from typing import NoReturn

from paddle.config.errors import not_available, out_of_scope


def _names(words: str, suffix: str = "") -> list[str]:
    return [word + suffix for word in words.split()]


EXPORTS = {
    "activations": _names(
        """Abs Base BRelu Exp Identity Linear Log Reciprocal Relu SequenceSoftmax Sigmoid Softmax
        SoftRelu SoftSign Sqrt Square STanh Tanh""",
        "Activation",
    ),
    "attrs": _names("ExtraAttr ExtraLayerAttribute HookAttr ParamAttr ParameterAttribute"),
    "config_parser_utils": _names(
        "parse_network_config parse_optimizer_config parse_trainer_config reset_parser"
    ),
    "data_sources": ["define_py_data_sources2"],
    "evaluators": _names(
        """auc chunk classification_error classification_error_printer column_sum ctc_error
        detection_map gradient_printer maxframe_printer maxid_printer pnpair precision_recall
        seqtext_printer sum value_printer calibration exact_auc grouped_auc log_loss mae rmse""",
        "_evaluator",
    )
    + ["evaluator_base"],
    "layers": _names(
        """addto batch_norm bilinear_interp block_expand clip concat conv_shift convex_comb crf
        crf_decoding crop cross_channel_norm ctc data detection_output dot_prod dropout embedding
        eos expand fc gated_unit get_output gru_step gru_step_naive img_cmrnorm img_conv img_conv3d
        img_pool img_pool3d interpolation kmax_seq_score l2_distance linear_comb lstm_step maxid
        maxout mixed multibox_loss multiplex nce out_prod pad pooling power prelu print printer
        priorbox recurrent repeat resize roi_pool rotate row_conv row_l2_norm sampling_id
        scale_shift scale_sub_region scaling selective_fc seq_concat seq_reshape seq_slice
        slope_intercept spp sub_nested_seq sub_seq sum_to_one_norm switch_order tensor trans
        warp_ctc""",
        "_layer",
    )
    + _names(
        "context conv dotmul full_matrix identity scaling slice table trans_full_matrix",
        "_projection",
    )
    + _names(
        """classification huber huber_classification huber_regression lambda mse rank regression
        smooth_l1 square_error sum""",
        "_cost",
    )
    + _names(
        """AggregateLevel BaseGeneratedInput BeamInput ExpandLevel GeneratedInput LayerOutput
        LayerType StaticInput SubsequenceInput beam_search conv_operator cos_sim cross_entropy
        cross_entropy_over_beam cross_entropy_with_selfnorm dotmul_operator factorization_machine
        first_seq grumemory hsigmoid last_seq layer_support lstmemory memory
        multi_binary_label_cross_entropy recurrent_group"""
    ),
    "networks": _names(
        """bidirectional_gru bidirectional_lstm dot_product_attention gru_group gru_unit
        img_conv_bn_pool img_conv_group inputs lstmemory_group lstmemory_unit multi_head_attention
        outputs sequence_conv_pool simple_attention simple_gru simple_gru2 simple_img_conv_pool
        simple_lstm small_vgg text_conv_pool vgg_16_network"""
    ),
    "optimizers": _names("AdaDelta AdaGrad Adam Adamax BaseSGD DecayedAdaGrad", "Optimizer")
    + _names(
        """BaseRegularization L2Regularization ModelAverage MomentumOptimizer Optimizer
        RMSPropOptimizer settings"""
    ),
    "poolings": _names(
        "Avg CudnnAvg CudnnAvgInclPad CudnnMax Max MaxWithMask SquareRootN Sum", "Pooling"
    )
    + ["BasePoolingType"],
    # A config has these without an import, and also those of the next two tables.
    "builtins": _names(
        """HasInputsSet Import Inputs MultiData Outputs ProtoData PyData Settings SimpleData
        SubModelBegin SubModelEnd TestData TrainData cluster_config default_compact_func
        default_decay_rate default_device default_gradient_clipping_threshold default_initial_mean
        default_initial_smart default_initial_std default_initial_strategy default_momentum
        default_num_batches_regularization default_update_hooks get_config_arg logger model_type
        refuse_unread_config_args"""
    ),
}

LOW_LEVEL = _names(
    """Layer Input Bias Parameter Evaluator Conv Pool Norm Image BilinearInterp SpatialPyramidPool
    Pad BlockExpand MaxOut FullMatrixProjection TransposedFullMatrixProjection TableProjection
    IdentityProjection IdentityOffsetProjection DotMulProjection ScalingProjection SliceProjection
    ContextProjection ConvProjection DotMulOperator ConvOperator RecurrentLayerGroupBegin
    RecurrentLayerGroupWithoutOutLinksBegin RecurrentLayerGroupSetOutLink
    RecurrentLayerGroupSetGenerator RecurrentLayerGroupEnd Link Memory SetMemoryInput Generator"""
)

# `Layer` with its type filled in.
LAYER_CLASSES = dict(
    pair.split("=")
    for pair in """AddToLayer=addto AucValidation=auc-validation AverageLayer=average
    BatchNormLayer=batch_norm BilinearInterpLayer=bilinear_interp BlockExpandLayer=blockexpand
    CRFDecodingLayer=crf_decoding CRFLayer=crf CTCLayer=ctc ClipLayer=clip ConcatenateLayer=concat
    ConcatenateLayer2=concat2 ConvLayer=conv ConvShiftLayer=conv_shift ConvTransLayer=convt
    ConvexCombinationLayer=convex_comb CosSimLayer=cos CosSimVecMatLayer=cos_vm CropLayer=crop
    DataLayer=data DataNormLayer=data_norm DotProdLayer=dot_prod EosIdLayer=eos_id
    ExpandLayer=expand FCLayer=fc FactorizationMachineLayer=factorization_machine
    FeatMapExpandLayer=featmap_expand GatedRecurrentLayer=gated_recurrent GetOutputLayer=get_output
    GruStepLayer=gru_step HierarchicalSigmoidLayer=hsigmoid HuberRegressionLoss=huber_regression
    HuberTwoClassification=huber_classification InterpolationLayer=interpolation
    KmaxSeqScoreLayer=kmax_seq_score L2DistanceLayer=l2_distance LambdaCost=lambda_cost
    LstmLayer=lstmemory LstmStepLayer=lstm_step MDLstmLayer=mdlstmemory MaxIdLayer=maxid
    MaxLayer=max MaxOutLayer=maxout MixedLayer=mixed
    MultiBinaryLabelCrossEntropy=multi_binary_label_cross_entropy
    MultiClassCrossEntropy=multi-class-cross-entropy
    MultiClassCrossEntropySelfNormCostLayer=multi_class_cross_entropy_with_selfnorm
    MultiplexLayer=multiplex NCELayer=nce NormLayer=norm OuterProdLayer=out_prod PadLayer=pad
    ParameterReluLayer=prelu PnpairValidation=pnpair-validation PoolLayer=pool PowerLayer=power
    PrintLayer=print RankingCost=rank-cost RecurrentLayer=recurrent ResizeLayer=resize
    RotateLayer=rotate RowConvLayer=row_conv RowL2NormLayer=row_l2_norm SamplingIdLayer=sampling_id
    ScaleShiftLayer=scale_shift ScaleSubRegionLayer=scale_sub_region ScalingLayer=scaling
    SelectiveFCLayer=selective_fc SeqSliceLayer=seq_slice SequenceConcatLayer=seqconcat
    SequenceFirstInstanceLayer=seqfirstins SequenceLastInstanceLayer=seqlastins
    SequenceReshapeLayer=seqreshape SlopeInterceptLayer=slope_intercept SmoothL1Cost=smooth_l1
    SoftBinaryClassCrossEntropy=soft_binary_class_cross_entropy SpatialPyramidPoolLayer=spp
    SubNestedSequenceLayer=sub_nested_seq SubSequenceLayer=subseq SumCost=sum_cost
    SumOfSquaresCostLayer=square_error SumToOneNormLayer=sum_to_one_norm
    SwitchOrderLayer=switch_order TensorLayer=tensor TransLayer=trans
    WarpCTCLayer=warp_ctc""".split()
)
EXPORTS["builtins"] += [*LOW_LEVEL, *LAYER_CLASSES]

# What is left out on purpose: by family, its functions and then its layer types.
OUT_OF_SCOPE = {
    "3-D layers": (
        _names("img_conv3d_layer img_pool3d_layer"),
        _names("conv3d deconv3d pool3d"),
    ),
    "detection layers": (
        _names("priorbox multibox_loss detection_output roi_pool", "_layer")
        + ["detection_map_evaluator"],
        _names("priorbox multibox_loss detection_output roi_pool"),
    ),
    "multi-dimensional LSTM": ([], ["mdlstmemory"]),
    "cost over a beam": (
        _names("cross_entropy_over_beam BeamInput"),
        ["cross_entropy_over_beam"],
    ),
    "multi_nn models": (_names("SubModelBegin SubModelEnd MultiData"), []),
    "data sources from before PyDataProvider2 but SimpleData": (_names("PyData ProtoData"), []),
}


def refuse_if_out_of_scope(name: str) -> None:
    """`name` is that of a function or of a layer type."""
    for family, (functions, types) in OUT_OF_SCOPE.items():
        if name in functions or name in types:
            raise out_of_scope(name, family)


class Unavailable:
    """Can be imported, but not called, subclassed or looked into."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, *args: object, **keywords: object) -> NoReturn:
        refuse_if_out_of_scope(self.__name__)
        raise not_available(self.__name__)

    __mro_entries__ = __call__

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        self()


def export(module: dict[str, object]) -> None:
    """Completes the `globals()` of a module with stand-ins and `__all__`."""
    names = EXPORTS[str(module["__name__"]).rpartition(".")[2]]
    for name in names:
        module.setdefault(name, Unavailable(name))
    module["__all__"] = names
