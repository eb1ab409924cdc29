"""Layers that move values about, pick ids or print."""

from __future__ import annotations

from collections.abc import Sequence

from paddle.config import builder, checks
from paddle.config.errors import ConfigError

from ..activations import BaseActivation, LinearActivation
from ..attrs import ExtraAttr
from ..layer_output import LayerOutput, common_size, one_layer, some_layers
from .definition import define_layer, name_or_default, of_equal_size


@checks.helper
def repeat_layer(
    input: LayerOutput,
    num_repeats: int,
    as_row_vector: bool = True,
    act: BaseActivation | None = None,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """y[j] = act(x[j mod D]), by default linear: D * num_repeats columns.

    Without `as_row_vector`, y[j] = act(x[j // num_repeats]).
    """
    repeats = checks.size(num_repeats, "num_repeats")
    return define_layer(
        name_or_default(name, "repeat_layer"),
        "featmap_expand",
        one_layer(input).size * repeats,
        [input],
        act=act or LinearActivation(),
        layer_attr=layer_attr,
        num_filters=repeats,
        user_arg=None if as_row_vector else "as_col_vec",
    )


@checks.helper
def rotate_layer(
    input: LayerOutput,
    height: int,
    width: int,
    name: str | None = None,
    layer_attr: ExtraAttr | None = None,
) -> LayerOutput:
    """y[c, j, i] = x[c, height - 1 - i, j]: each plane turned clockwise."""
    plane = checks.size(height, "height") * checks.size(width, "width")
    checks.quotient(one_layer(input).size, plane, "input.size / (height * width)")
    return of_equal_size("rotate", input, name, layer_attr, height=height, width=width)


@checks.helper
def resize_layer(input: LayerOutput, size: int, name: str | None = None) -> LayerOutput:
    """The batch's values, read as rows of `size`. The result is not a sequence."""
    name = name_or_default(name, "resize")
    return define_layer(name, "resize", checks.size(size), [one_layer(input)])


@checks.helper
def trans_layer(
    input: LayerOutput, name: str | None = None, layer_attr: ExtraAttr | None = None
) -> LayerOutput:
    """The transpose of the whole batch: D rows, each as wide as the batch has rows."""
    return of_equal_size("trans", input, name, layer_attr)


@checks.helper
def multiplex_layer(
    input: Sequence[LayerOutput], name: str | None = None, layer_attr: ExtraAttr | None = None
) -> LayerOutput:
    """The row of input[id + 1], where input[0] gives each row its id."""
    layers = some_layers(input)
    if len(layers) < 3:
        raise ConfigError("input must hold a layer of ids and at least two layers to choose from")
    name = name_or_default(name, "multiplex_layer")
    return define_layer(name, "multiplex", common_size(layers[1:]), layers, layer_attr=layer_attr)


@checks.helper
def maxid_layer(
    input: LayerOutput, name: str | None = None, layer_attr: ExtraAttr | None = None
) -> LayerOutput:
    """The id of the largest column, the first on a tie; or the best --beam_size ids."""
    network = builder.current().network
    beam = network.generator.beam_size if network.HasField("generator") else None
    return of_equal_size("maxid", input, name, layer_attr, beam_size=beam)


@checks.helper
def sampling_id_layer(
    input: LayerOutput, name: str | None = None, layer_attr: ExtraAttr | None = None
) -> LayerOutput:
    """A random id: j with probability x[j]."""
    return of_equal_size("sampling_id", input, name, layer_attr)


@checks.helper
def eos_layer(
    input: LayerOutput, eos_id: int, name: str | None = None, layer_attr: ExtraAttr | None = None
) -> LayerOutput:
    """The id 1 where the input is `eos_id`, and 0 elsewhere."""
    name, eos_id = name_or_default(name, "eos_layer"), checks.whole(eos_id, "eos_id", least=0)
    return define_layer(name, "eos_id", 2, [one_layer(input)], layer_attr=layer_attr, eos_id=eos_id)


@checks.helper
def printer_layer(
    input: LayerOutput | Sequence[LayerOutput], format: str | None = None, name: str | None = None
) -> None:
    """Logs `format` on every batch, with each %s replaced by the next input."""
    layers = some_layers(input)
    if format is None:
        format = "\n".join(f"layer={layer.full_name} %s" for layer in layers)
    define_layer(name_or_default(name, "print"), "print", None, layers, user_arg=format)


print_layer = printer_layer
