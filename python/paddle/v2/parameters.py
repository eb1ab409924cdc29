"""A model's values."""

from __future__ import annotations

import io
import math
import struct
import tarfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from paddle import archive
from paddle.config.errors import suggestion
from paddle.config.message import Message

from . import runtime
from .runner import Floats, Runner
from .topology import Layers, Topology

__all__ = ["Parameters", "create"]

_HEADER = struct.Struct("<iIQ")
_TAR_BUFFER_BYTES = 1 << 20


def create(layers: Layers) -> Parameters:
    """The parameters that these layers need, with their initial values."""
    parameters = Parameters()
    parameters.add_missing(Topology(layers))
    return parameters


class Parameters:
    """Once a trainer has run, this is a live view of its values."""

    def __init__(self) -> None:
        self._configs: dict[str, Message] = {}
        self._homes: dict[str, Floats | Runner] = {}  # where each one's values are
        self._latest_runner: Runner | None = None

    def names(self) -> list[str]:
        return list(self._configs)

    keys = names

    def has_key(self, name: str) -> bool:
        return name in self._configs

    __contains__ = has_key

    def __iter__(self) -> Iterator[str]:
        return iter(self._configs)

    def __len__(self) -> int:
        return len(self._configs)

    def __getstate__(self) -> dict[str, Any]:
        homes = {name: self.flat(name) for name in self}
        return {"_configs": self._configs, "_homes": homes, "_latest_runner": None}

    def get_shape(self, name: str) -> tuple[int, ...]:
        if name not in self._configs:
            raise ValueError(f'there is no parameter "{name}"{suggestion(str(name), self)}')
        return _shape_of(self._configs[name])

    def get(self, name: str) -> Floats:
        """A copy, in the parameter's shape."""
        shape, flat = self.get_shape(name), self.flat(name)
        return (flat.copy() if flat is self._homes[name] else flat).reshape(shape)

    def set(self, name: str, value: Any) -> None:
        """`value` is an array of the parameter's shape, or a flat one of its size."""
        shape = self.get_shape(name)
        if not hasattr(value, "__array__"):
            raise ValueError(f'the value of "{name}" must be an array, not {type(value).__name__}')
        array = np.asarray(value)
        if array.shape not in (shape, (math.prod(shape),)):
            raise ValueError(f'parameter "{name}" has shape {shape}, not {array.shape}')
        if array.dtype.kind not in "biuf":
            raise ValueError(f'the value of "{name}" must hold numbers, not {array.dtype}')
        with np.errstate(over="ignore"):
            flat = np.array(array, np.float32, order="C").ravel()
        _require_finite(name, flat)
        home = self._homes.get(name)
        if isinstance(home, Runner):
            home.write(name, flat)
        else:
            self._homes[name] = flat

    __getitem__ = get
    __setitem__ = set

    def get_grad(self, name: str) -> Floats:
        """The flat gradient, summed over the batch. Ask during EndForwardBackward."""
        size, home = math.prod(self.get_shape(name)), self._homes[name]
        if not isinstance(home, Runner) or not home.awaits_update:
            raise ValueError(f'"{name}" has a gradient only during EndForwardBackward')
        return home.read_gradient(name, size)

    def serialize(self, name: str, f: IO[bytes]) -> None:
        """Writes one parameter file."""
        f.write(self._file_of(name, as_saved=False))

    def deserialize(self, name: str, f: IO[bytes]) -> None:
        self._set_bytes(name, f.read(_HEADER.size + 4 * math.prod(self.get_shape(name))))

    def to_tar(self, f: IO[bytes], as_saved: bool = False) -> None:
        """With `as_saved`, it writes what the command line would: see `save_parameter_to_tar`."""
        for name in self:  # no part of a diverged model is written
            _require_finite(name, self.flat(name, as_saved))
        with tarfile.open(
            fileobj=f, mode="w|", format=tarfile.GNU_FORMAT, bufsize=_TAR_BUFFER_BYTES
        ) as tar:
            for name, config in self._configs.items():
                _add_member(tar, name, self._file_of(name, as_saved))
                _add_member(tar, name + archive.CONFIG_SUFFIX, config.SerializeToString())

    @staticmethod
    def from_tar(f: IO[bytes]) -> Parameters:
        """The archive may be compressed."""
        parameters = Parameters()
        try:
            with tarfile.open(fileobj=f, mode="r|*", bufsize=_TAR_BUFFER_BYTES) as tar:
                members = archive.parameters_in(tar)
            while members:
                name, config, values = members.pop(0)
                parameters._configs[name] = Message("ParameterConfig")
                parameters._configs[name].ParseFromString(config)
                parameters._set_bytes(name, values)
        except (tarfile.TarError, zlib.error, EOFError, ValueError) as error:
            raise ValueError(f"the file is not a sound parameter archive: {error}") from None
        return parameters

    def init_from_tar(self, f: IO[bytes]) -> None:
        """Sets the parameters that the archive also has."""
        stored = Parameters.from_tar(f)
        shared = [name for name in self if name in stored]
        if not shared:
            raise ValueError(f"the archive has none of these parameters, but {', '.join(stored)}")
        for name in shared:
            stored.require(self._configs[name])
        for name in shared:
            self.set(name, stored.flat(name))

    # The rest is for trainers and inferences.

    def add_missing(self, topology: Topology) -> None:
        for config in topology.proto().parameters:
            if config.name in self._configs:
                self.require(config)
                continue
            self._configs[config.name] = config.deep_copy()
            if config.name in topology.initializers:
                self.set(config.name, topology.initializers[config.name](config.name))
            else:
                values = self._homes[config.name] = np.empty(config.size, np.float32)
                runtime.current().draw(config.SerializeToString(), values)

    def require(self, config: Message) -> None:
        """Raises unless it has values that suit this ParameterConfig."""
        shape, needed = self.get_shape(config.name), _shape_of(config)
        if [n for n in shape if n != 1] != [n for n in needed if n != 1] and (
            math.prod(shape) != config.size or (config.dims and self._configs[config.name].dims)
        ):
            raise ValueError(f'parameter "{config.name}" has shape {shape}, but {needed} is needed')

    def flat(self, name: str, as_saved: bool = False) -> Floats:
        """Not to be changed."""
        size, home = math.prod(self.get_shape(name)), self._homes[name]
        return home.read(name, size, as_saved) if isinstance(home, Runner) else home

    def copy_to(self, runner: Runner) -> None:
        for config in runner.model.parameters:
            runner.write(config.name, self.flat(config.name))

    def move_to(self, runner: Runner) -> None:
        """From now on, the runner holds the values of its parameters."""
        if self._latest_runner is runner:
            return
        for config in runner.model.parameters:
            if self._homes[config.name] is not runner:
                runner.write(config.name, self.flat(config.name))
                self._homes[config.name] = runner
        self._latest_runner = runner

    def _file_of(self, name: str, as_saved: bool) -> bytes:
        values = self.flat(name, as_saved)
        _require_finite(name, values)
        return _HEADER.pack(0, 4, values.size) + values.data

    def _set_bytes(self, name: str, file: bytes) -> None:
        """The header may hold anything: the original never read it."""
        size, found = math.prod(self.get_shape(name)), max(0, len(file) - _HEADER.size)
        if found != 4 * size:
            raise ValueError(f'parameter "{name}" has {size} values, but its file has {found // 4}')
        self.set(name, np.frombuffer(file, "<f4", offset=_HEADER.size))


def _shape_of(config: Message) -> tuple[int, ...]:
    return tuple(config.dims) or (1, config.size)


def _require_finite(name: str, values: Floats) -> None:
    if not np.isfinite(values).all():
        raise ValueError(f'parameter "{name}" has values that are not finite')


def _add_member(tar: tarfile.TarFile, name: str, contents: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.size = len(contents)
    tar.addfile(member, io.BytesIO(contents))
