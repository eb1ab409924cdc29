"""Protobuf messages that can be built and written out with the standard library alone."""

from __future__ import annotations

import os
import struct
from collections.abc import Collection, Iterator
from typing import Any

from paddle.config import checks
from paddle.config.errors import ConfigError, suggestion
from paddle.config.schema import INTEGER_RANGES, REAL_TYPES, Field, fields_of

_ESCAPES = {byte: f"\\{byte:03o}" for byte in range(256) if not 32 <= byte < 127}
_ESCAPES.update({ord("\n"): "\\n", ord('"'): '\\"', ord("\\"): "\\\\"})


class Message:
    """Fields are attributes, checked against the schema when set. `None` makes one absent."""

    _type: str
    _values: dict[str, Any]

    def __init__(self, message_type: str, /, **fields: object) -> None:
        vars(self).update(_type=message_type, _values={})
        for name, value in fields.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        field = self._field(name)
        if value is None:
            self._values.pop(name, None)
        elif field.repeated:
            self._values[name] = [_checked(field, item) for item in value]
        else:
            self._values[name] = _checked(field, value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # copy and pickle probe an empty instance
            raise AttributeError(name)
        field = self._field(name)
        if field.repeated:
            return self._values.setdefault(name, [])
        if name in self._values:
            return self._values[name]
        return Message(field.type) if field.is_message else field.default

    def __str__(self) -> str:
        return self.text()

    def text(self, digits: int | None = None) -> str:
        """The text form. Real numbers are exact, or rounded to so many significant digits."""
        return "".join(self._lines("", digits))

    def copy(self) -> Message:
        """A message with fields of its own, which shares the messages that they hold."""
        return Message(self._type, **self._values)

    def deep_copy(self) -> Message:
        copy = self.copy()
        for name, value in copy._values.items():
            if isinstance(value, Message):
                copy._values[name] = value.deep_copy()
            elif value and isinstance(value, list) and isinstance(value[0], Message):
                copy._values[name] = [item.deep_copy() for item in value]
        return copy

    def walk(self) -> Iterator[Message]:
        """It, and all the messages within it."""
        yield self
        for _, value in self._items():
            if isinstance(value, Message):
                yield from value.walk()

    def field_names(self) -> Collection[str]:
        """Of all that it may have."""
        return fields_of(self._type)

    def HasField(self, name: str) -> bool:
        return self._field(name).name in self._values

    def SerializeToString(self) -> bytes:
        return b"".join(_encoded(field, value) for field, value in self._items())

    def ParseFromString(self, data: bytes) -> None:
        """Replaces its fields. Those that the schema lacks are skipped."""
        self._values.clear()
        by_number = {field.number: field for field in fields_of(self._type).values()}
        try:
            for number, payload in _wire_fields(data):
                if number in by_number:
                    field = by_number[number]
                    for value in _decoded(field, payload):
                        if field.repeated:
                            getattr(self, field.name).append(value)
                        else:
                            self._values[field.name] = value
        except (IndexError, TypeError, struct.error):
            raise ConfigError(f"the bytes are not those of a {self._type}") from None

    def _field(self, name: str) -> Field:
        fields = fields_of(self._type)
        if name not in fields:
            raise AttributeError(f'{self._type} has no field "{name}"{suggestion(name, fields)}')
        return fields[name]

    def _items(self) -> Iterator[tuple[Field, Any]]:
        for name, field in fields_of(self._type).items():
            if name in self._values:
                for value in self._values[name] if field.repeated else [self._values[name]]:
                    yield field, value

    def _lines(self, indent: str, digits: int | None) -> Iterator[str]:
        for field, value in self._items():
            if isinstance(value, Message):
                yield f"{indent}{field.name} {{\n"
                yield from value._lines(indent + "  ", digits)
                yield f"{indent}}}\n"
            else:
                yield f"{indent}{field.name}: {_text(value, digits)}\n"


def _checked(field: Field, value: object) -> object:
    if field.type in INTEGER_RANGES:
        valid = INTEGER_RANGES[field.type]
        return checks.whole(value, field.name, valid.start, valid.stop - 1)
    if field.type in REAL_TYPES:
        return checks.real(value, field.name)
    if field.type == "bool":
        if value not in (True, False):
            raise ConfigError(f"{field.name} must be True or False, not {value!r}")
        return bool(value)
    if field.type == "string":
        text = os.fspath(value) if isinstance(value, os.PathLike) else value
        return checks.instance(text, str, field.name, "a string")
    return checks.instance(value, Message, field.name, f"a {field.type}")


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")  # a file's name need not be UTF-8


def _text(value: object, digits: int | None) -> str:
    if isinstance(value, str):
        return f'"{_bytes(value).decode("latin-1").translate(_ESCAPES)}"'
    if digits and isinstance(value, float):
        value = float(f"{value:.{digits}g}")
    return repr(value).lower()


def _varint(value: int) -> bytes:
    value %= 2**64
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def _encoded(field: Field, value: Any) -> bytes:
    if isinstance(value, (str, Message)):
        body = _bytes(value) if isinstance(value, str) else value.SerializeToString()
        wire_type, payload = 2, _varint(len(body)) + body
    elif field.type == "double":
        wire_type, payload = 1, struct.pack("<d", value)
    elif field.type == "float":
        wire_type, payload = 5, struct.pack("<f", value)
    else:
        wire_type, payload = 0, _varint(value)
    return _varint(field.number << 3 | wire_type) + payload


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    value = 0
    for length in range(10):
        value |= (data[at + length] & 0x7F) << 7 * length
        if data[at + length] < 0x80:
            return value % 2**64, at + length + 1
    raise IndexError


def _wire_fields(data: bytes) -> Iterator[tuple[int, Any]]:
    """Each field's number, and its integer or bytes."""
    at = 0
    while at < len(data):
        key, at = _read_varint(data, at)
        if key & 7 == 0:
            value, at = _read_varint(data, at)
            yield key >> 3, value
            continue
        length, at = _read_varint(data, at) if key & 7 == 2 else ({1: 8, 5: 4}.get(key & 7, -1), at)
        if not 0 <= length <= len(data) - at:
            raise IndexError
        yield key >> 3, data[at : at + length]
        at += length


def _decoded(field: Field, payload: Any) -> Iterator[object]:
    if field.is_message:
        message = Message(field.type)
        message.ParseFromString(payload)
        yield message
    elif field.type == "string":
        yield str(payload, "utf-8", "surrogateescape")
    elif field.type in REAL_TYPES:
        yield from (value for (value,) in struct.iter_unpack(f"<{field.type[0]}", payload))
    elif isinstance(payload, bytes):  # packed
        at = 0
        while at < len(payload):
            value, at = _read_varint(payload, at)
            yield from _decoded(field, value)
    elif field.type == "bool":
        yield bool(payload)
    else:
        yield payload - 2**64 if field.type.startswith("int") and payload >> 63 else payload
