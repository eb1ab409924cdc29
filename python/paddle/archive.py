"""usage: python3 -m paddle.archive ARCHIVE OUT

Rewrites a parameter archive of paddle.v2, gzipped or not, as a merged model without layers, which
the trainer can read. If the archive is unsound, OUT holds the reason instead, and the status is 1.
"""

from __future__ import annotations

import struct
import sys
import tarfile
import zlib

CONFIG_SUFFIX = ".protobuf"
_TYPE_FIELD, _PARAMETERS_FIELD = 1, 3  # of ModelConfig


def _field(number: int, payload: bytes) -> bytes:
    head, length = [number << 3 | 2], len(payload)
    while length >= 0x80:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*head, length]) + payload


def parameters_in(archive: tarfile.TarFile) -> list[tuple[str, bytes, bytes]]:
    """Each one's name, serialised ParameterConfig and parameter file."""
    files = ((member, archive.extractfile(member)) for member in archive if member.isfile())
    members = {member.name: file.read() for member, file in files if file}
    names = [name.removesuffix(CONFIG_SUFFIX) for name in members if name.endswith(CONFIG_SUFFIX)]
    if not names:
        raise ValueError(f"it has no {CONFIG_SUFFIX} members")
    for name in names:
        if name not in members:
            raise ValueError(f"it has no values for {name}")
    return [(name, members[name + CONFIG_SUFFIX], members[name]) for name in names]


def _merged(path: str) -> list[bytes]:
    with tarfile.open(path) as archive:
        members = parameters_in(archive)
    config, parameters = _field(_TYPE_FIELD, b"nn"), []
    for _, parameter_config, file in members:
        config += _field(_PARAMETERS_FIELD, parameter_config)
        # The original never reads the header, so it may hold anything.
        values = memoryview(file)[16:]
        parameters += [struct.pack("<iIQ", 0, 4, len(values) // 4), bytes(values)]
    return [struct.pack("<q", len(config)), config, *parameters]


def main(archive: str, out: str) -> int:
    try:
        pieces, status = _merged(archive), 0
    except (tarfile.TarError, zlib.error, OSError, EOFError, ValueError) as error:
        pieces, status = [str(error).partition("\n")[0].encode(errors="replace")], 1
    with open(out, "wb") as file:
        file.writelines(pieces)
    return status


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
