"""Converts Python 2 configs and providers in place, and keeps each original as FILE.py2.

Lines whose meaning may have changed, such as a `/` between integers, are listed for you to check.
"""

from __future__ import annotations

import argparse
import difflib
import io
import itertools
import os
import shutil
import sys
import tempfile
import tokenize
from collections.abc import Iterator
from pathlib import Path

from paddle.utils import command, python2

_BACKUP = ".py2"
_MOST_BYTES = 2**22  # the converter takes about a minute for a megabyte


def main() -> int:
    parser = argparse.ArgumentParser("paddle upgrade", description=__doc__)
    parser.add_argument(
        "paths",
        nargs="+",
        type=Path,
        metavar="PATH",
        help="a file, or a folder of .py and .conf files",
    )
    parser.add_argument("--diff", action="store_true", help="show the changes, and change nothing")
    options = parser.parse_intermixed_args()
    files = [file for path in options.paths for file in _files(path)]
    if not files:
        raise command.CommandError("found no .py or .conf file")
    status = 0
    for file in files:
        try:
            _upgrade(file, options.diff)
        except (OSError, SyntaxError, ValueError, RecursionError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            print(f"paddle upgrade: error: {file} is left as it was: {cause}", file=sys.stderr)
            status = 1
    return status


def _files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for folder, inner, names in os.walk(path):
        inner[:] = sorted(name for name in inner if _is_users_folder(Path(folder, name)))
        for file in (Path(folder, name) for name in sorted(names)):
            if file.suffix in (".py", ".conf") and file.is_file() and not file.is_symlink():
                if file.suffix == ".py" or _is_config(file):
                    yield file


def _is_users_folder(folder: Path) -> bool:
    is_environment = (folder / "pyvenv.cfg").exists() or folder.name.endswith("-packages")
    return not is_environment and not folder.name.startswith(".")


def _is_config(file: Path) -> bool:
    start = _read(file)
    return b"import" in start and b"paddle" in start or b"Layer(" in start


def _read(file: Path) -> bytes:
    with open(file, "rb") as stream:
        return stream.read(_MOST_BYTES + 1)


def _upgrade(file: Path, only_show: bool) -> None:
    original = _read(file)
    if len(original) > _MOST_BYTES:
        raise ValueError(f"it is larger than {_MOST_BYTES >> 20} MiB")
    if b"\0" in original:
        raise ValueError("it is not UTF-8 text; save it as UTF-8")
    encoding, _ = tokenize.detect_encoding(io.BytesIO(original).readline)
    reader = io.TextIOWrapper(io.BytesIO(original), encoding)
    source = reader.read()
    if python2.is_python3_only(source):
        print(f"{file}: already Python 3")
        return
    target = file.resolve()
    first_backup = Path(f"{target}{_BACKUP}")
    # Converting twice can change a program's meaning.
    if (
        first_backup.exists()
        and _read(first_backup) != original
        and not python2.syntax_error(source)
    ):
        print(f"{file}: already converted")
        return

    converted = python2.convert(source)
    if converted == source:
        print(f"{file}: nothing to convert")
    elif only_show:
        lines = [[f"{line}\n" for line in text.splitlines()] for text in (source, converted)]
        sys.stdout.writelines(difflib.unified_diff(lines[0], lines[1], str(file), str(file)))
    else:
        line_end = reader.newlines if isinstance(reader.newlines, str) else "\n"
        backup = _replace(target, original, converted.replace("\n", line_end).encode(encoding))
        print(f"{file}: converted; the original is {backup.name}")
    for line, reason in python2.doubts(converted):
        text = converted.split("\n")[line - 1].strip()
        print(f"{file}:{line}: check: {reason}\n    {text:.200}")


def _replace(file: Path, original: bytes, converted: bytes) -> Path:
    """Returns the backup. At every moment the original is whole under one of the two names."""
    names = (f"{file}{_BACKUP}{f'.{n}' if n else ''}" for n in itertools.count())
    backup = Path(next(name for name in names if not os.path.lexists(name)))
    _write(backup, original, like=file)
    try:
        _write(file, converted, like=backup)
    except OSError:
        backup.unlink()
        raise
    return backup


def _write(path: Path, content: bytes, like: Path) -> None:
    descriptor, aside = tempfile.mkstemp(dir=path.parent, prefix=".upgrade-")
    try:
        with open(descriptor, "wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(descriptor)
        shutil.copymode(like, aside)
        os.replace(aside, path)
    except OSError:
        os.unlink(aside)
        raise


if __name__ == "__main__":
    command.run("upgrade", main)
