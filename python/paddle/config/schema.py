"""The fields of each message, read from the .proto files that the trainer is compiled from."""

from __future__ import annotations

import functools
import os
import re

from paddle.installation import RESOURCE_FOLDER

PROTO_FOLDER = os.path.join(RESOURCE_FOLDER, "proto")

_MESSAGE = re.compile(r"^message (\w+) \{(.*?)^\}", re.MULTILINE | re.DOTALL)
_FIELD = re.compile(r"^\s*(optional|required|repeated) (\w+) (\w+) = (\d+)(.*?);", re.MULTILINE)
_DEFAULT = re.compile(r'default = "?([^"\]]*)')

INTEGER_RANGES = {
    "int32": range(-(2**31), 2**31),
    "int64": range(-(2**63), 2**63),
    "uint32": range(2**32),
    "uint64": range(2**64),
}
REAL_TYPES = ("double", "float")


class Field:
    def __init__(self, label: str, type: str, name: str, number: str, options: str) -> None:
        self.repeated = label == "repeated"
        self.type = type
        self.name = name
        self.number = int(number)
        self._options = options

    @property
    def is_message(self) -> bool:
        return self.type in _message_bodies()

    @property
    def default(self) -> str | bool | float:
        """What a scalar field reads as while it is absent."""
        stated = _DEFAULT.search(self._options)
        text = stated[1] if stated else ""
        if self.type == "string":
            return text
        if self.type == "bool":
            return text == "true"
        return float(text or 0) if self.type in REAL_TYPES else int(text or 0)


@functools.cache
def _message_bodies() -> dict[str, str]:
    bodies: dict[str, str] = {}
    for name in os.listdir(PROTO_FOLDER):
        if name.endswith(".proto"):
            with open(os.path.join(PROTO_FOLDER, name), encoding="utf-8") as file:
                bodies.update(_MESSAGE.findall(file.read()))
    return bodies


@functools.cache
def fields_of(message: str) -> dict[str, Field]:
    """By name, in order of number."""
    fields = [Field(*parts) for parts in _FIELD.findall(_message_bodies()[message])]
    return {field.name: field for field in sorted(fields, key=lambda field: field.number)}
