"""Samples on their way into a GradientMachine."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from paddle.config import checks
from paddle.provider.input_types import InputType

from .swig_paddle import Arguments


class DataProviderConverter:
    def __init__(self, input_types: Sequence[InputType]) -> None:
        """One type for each of the model's inputs, in their order."""
        self.input_types = [
            checks.instance(each, InputType, "an input type", "such as dense_vector(3)")
            for each in input_types
        ]

    def convert(self, dat: Iterable[Any], argument: Arguments | None = None) -> Arguments:
        """Each sample is a list of columns. They are read and checked by the forward pass."""
        argument = argument or Arguments()
        argument.samples, argument.input_types = list(dat), self.input_types
        return argument

    __call__ = convert
