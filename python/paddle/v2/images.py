"""Fits a model to the height and width of the images that it is fed."""

from __future__ import annotations

import math

from paddle.config.message import Message
from paddle.provider.input_types import dense_vector

from .feeder import ImageShapes
from .topology import Inputs

# The first that a message has is the width of its input.
_DERIVED = ("img_size", "img_size_x", "img_size_y", "output_x", "output_y")
_PASS_SHAPES_ON = ("addto", "concat")


def _derived_fields(part: Message) -> list[str]:
    return [field for field in _DERIVED if field in part.field_names()]


def _image_settings(layer: Message) -> list[Message]:
    return [part for part in layer.walk() if _derived_fields(part)]


def has_image_layers(model: Message) -> bool:
    return any(map(_image_settings, model.layers))


def fitted(model: Message, inputs: Inputs, shapes: ImageShapes) -> tuple[Message, Inputs]:
    """The sizes that follow from the images are left out, for the engine to work out."""
    model = model.deep_copy()
    changed = set()
    for layer in model.layers:
        if layer.name in shapes:
            layer.size = math.prod(shapes[layer.name])
            layer.height, layer.width = shapes[layer.name][-2:]
            changed.add(layer.name)
        elif any(source.input_layer_name in changed for source in layer.inputs):
            settings = _image_settings(layer)
            if settings or layer.type in _PASS_SHAPES_ON:
                layer.size = layer.height = layer.width = None
                changed.add(layer.name)
            for part in settings:
                for field in _derived_fields(part):
                    setattr(part, field, None)
    return model, [
        (name, dense_vector(math.prod(shapes[name])) if name in shapes else type)
        for name, type in inputs
    ]


def unexpected(model: Message, shapes: ImageShapes) -> ImageShapes:
    """The shapes that differ from what the image layers which read them were defined for."""
    sizes = {layer.name: layer.size for layer in model.layers}
    found = {}
    for layer in model.layers:
        for source in layer.inputs:
            name = source.input_layer_name
            for part in _image_settings(source) if name in shapes else ():
                width = getattr(part, _derived_fields(part)[0])
                if (math.prod(shapes[name]), shapes[name][-1]) != (sizes[name], width):
                    found[name] = shapes[name]
    return found
