"""The entries that a source's generator is called for."""

from __future__ import annotations

import json
import os

from paddle.provider.errors import ProviderError

_INLINE = "inline:"
_LONGEST_ENTRY = 1 << 20


def read_entries(files: str) -> list[str]:
    """`files` is the path of a list file, or "inline:" and a JSON array of the entries."""
    if files.startswith(_INLINE):
        return _inline_entries(files[len(_INLINE) :])
    entries = []
    try:
        with open(files, encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(iter(lambda: file.readline(_LONGEST_ENTRY + 2), ""), 1):
                entry = line.removesuffix("\n")
                place = f'list file "{files}", line {number}'
                if "\0" in entry:
                    raise ProviderError(f"{place}: it holds a zero byte; save the list as UTF-8")
                if len(entry) > _LONGEST_ENTRY:
                    raise ProviderError(f"{place}: longer than {_LONGEST_ENTRY} characters")
                if entry.strip():
                    # An entry names the file that has its bytes, whatever the locale.
                    entries.append(os.fsdecode(entry.encode(errors="surrogateescape")))
    except OSError as error:
        raise ProviderError(f'cannot read the list file "{files}": {error.strerror}') from None
    return entries


def _inline_entries(text: str) -> list[str]:
    try:
        entries = json.loads(text)
    except (ValueError, RecursionError):
        entries = None
    if not isinstance(entries, list) or not all(isinstance(entry, str) for entry in entries):
        raise ProviderError(f'"{_INLINE}" in `files` must be followed by a JSON array of strings')
    return entries
