"""The types of a provider's slots."""

from __future__ import annotations

import numbers
from typing import Any

from paddle.provider.errors import ProviderError, show

__all__ = [
    "DataType", "InputType", "SequenceType",
    "dense_array", "dense_slot", "dense_vector", "dense_vector_sequence",
    "dense_vector_sub_sequence",
    "index_slot", "integer_sequence", "integer_value", "integer_value_sequence",
    "integer_value_sub_sequence",
    "sparse_binary_vector", "sparse_binary_vector_sequence", "sparse_binary_vector_sub_sequence",
    "sparse_non_value_slot",
    "sparse_float_vector", "sparse_float_vector_sequence", "sparse_float_vector_sub_sequence",
    "sparse_value_slot", "sparse_vector", "sparse_vector_sequence", "sparse_vector_sub_sequence",
]  # fmt: skip


class SequenceType:
    NO_SEQUENCE = 0
    SEQUENCE = 1
    SUB_SEQUENCE = 2


class DataType:
    Dense = 0
    SparseNonValue = 1
    SparseValue = 2
    Index = 3


def whole_number(value: Any, what: str) -> int:
    """Takes 4.0 too, which is what `8 / 2` gives."""
    is_number = isinstance(value, numbers.Real)
    if not is_number or value % 1 != 0 or abs(value) >= 2**62:
        raise ProviderError(f"{what} must be a whole number, not {show(value)}")
    return int(value)


class InputType:
    """`dim` is the width of a step, or for ids their range."""

    __module__ = "paddle.trainer.PyDataProvider2"  # as a pickled topology names it

    def __init__(self, dim: float, seq_type: int, tp: int) -> None:
        self.dim = whole_number(dim, "the size of an input type")
        if self.dim < 1:
            raise ProviderError(f"the size of an input type must be positive, not {self.dim}")
        if seq_type not in range(3) or tp not in range(4):
            raise ProviderError(f"no input type has seq_type={seq_type!r} and type={tp!r}")
        self.seq_type = int(seq_type)
        self.type = int(tp)

    def __getstate__(self) -> tuple[None, dict[str, int]]:
        return None, vars(self)  # the original's class has slots

    def __repr__(self) -> str:
        return f"InputType(dim={self.dim}, seq_type={self.seq_type}, tp={self.type})"


def dense_vector(dim: float, seq_type: int = SequenceType.NO_SEQUENCE) -> InputType:
    """A step is `dim` numbers."""
    return InputType(dim, seq_type, DataType.Dense)


def sparse_binary_vector(dim: float, seq_type: int = SequenceType.NO_SEQUENCE) -> InputType:
    """A step is the indices of the ones."""
    return InputType(dim, seq_type, DataType.SparseNonValue)


def sparse_float_vector(dim: float, seq_type: int = SequenceType.NO_SEQUENCE) -> InputType:
    """A step is a list of (index, value) pairs."""
    return InputType(dim, seq_type, DataType.SparseValue)


def integer_value(value_range: float, seq_type: int = SequenceType.NO_SEQUENCE) -> InputType:
    """A step is one id, from 0 to `value_range - 1`."""
    return InputType(value_range, seq_type, DataType.Index)


def dense_vector_sequence(dim: float) -> InputType:
    return dense_vector(dim, SequenceType.SEQUENCE)


def dense_vector_sub_sequence(dim: float) -> InputType:
    return dense_vector(dim, SequenceType.SUB_SEQUENCE)


def sparse_binary_vector_sequence(dim: float) -> InputType:
    return sparse_binary_vector(dim, SequenceType.SEQUENCE)


def sparse_binary_vector_sub_sequence(dim: float) -> InputType:
    return sparse_binary_vector(dim, SequenceType.SUB_SEQUENCE)


def sparse_float_vector_sequence(dim: float) -> InputType:
    return sparse_float_vector(dim, SequenceType.SEQUENCE)


def sparse_float_vector_sub_sequence(dim: float) -> InputType:
    return sparse_float_vector(dim, SequenceType.SUB_SEQUENCE)


def integer_value_sequence(value_range: float) -> InputType:
    return integer_value(value_range, SequenceType.SEQUENCE)


def integer_value_sub_sequence(dim: float) -> InputType:
    return integer_value(dim, SequenceType.SUB_SEQUENCE)


dense_slot = dense_array = dense_vector
sparse_non_value_slot = sparse_binary_vector
sparse_value_slot = sparse_vector = sparse_float_vector
sparse_vector_sequence = sparse_float_vector_sequence
sparse_vector_sub_sequence = sparse_float_vector_sub_sequence
index_slot = integer_value
integer_sequence = integer_value_sequence
