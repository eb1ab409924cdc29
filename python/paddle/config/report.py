"""Turns whatever a config raised into a short message about the user's own lines."""

from __future__ import annotations

import linecache
import re
import traceback

from paddle.config.errors import ConfigError, Place, is_users_file, suggestion

_MOST_CALLERS = 4

_PYTHON2_SYNTAX = re.compile(
    r"""\b(print|exec)\s+[^\s(=] | \bexcept\s+[\w.]+\s*, | \braise\s+\w+\s*, | \bur["']
        | \b\d+L\b | (?<![\w.])0\d+\b | <> | `""",
    re.VERBOSE,
)
_PYTHON3_NAMES = {
    "basestring": "str",
    "cPickle": "pickle",
    "cStringIO": "io",
    "execfile": "Import",
    "has_key": "the operator `in`",
    "iteritems": "items",
    "iterkeys": "keys",
    "itervalues": "values",
    "izip": "zip",
    "long": "int",
    "reduce": "functools.reduce",
    "unichr": "chr",
    "unicode": "str",
    "xrange": "range",
}


def describe(error: BaseException, config: str) -> str:
    """`file:line: cause`, the line itself, and the user's lines that led to it."""
    frames = [
        (frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if is_users_file(frame.f_code.co_filename)
    ]
    places = [(frame.f_code.co_filename, line) for frame, line in frames]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        places.append((error.filename, error.lineno))
    if isinstance(error, ConfigError) and error.place:
        places.append(error.place)
    if not places:
        return f"{config}: {_cause(error, '', [])}"

    place = places.pop()
    source = _source(place)
    names = [*frames[-1][0].f_globals, *frames[-1][0].f_locals] if frames else []
    lines = [f"{place[0]}:{place[1]}: {_cause(error, source, names)}"]
    if source:
        lines.append(f"    {source}")
    callers = list(dict.fromkeys(reversed(places)))[:_MOST_CALLERS]
    return "\n".join(lines + [f"  called from {file}:{line}" for file, line in callers])


def _source(place: Place) -> str:
    linecache.checkcache(place[0])
    try:
        return linecache.getline(*place).strip()[:200]
    except (SyntaxError, UnicodeError):  # the file's encoding is the error being reported
        return ""


def _cause(error: BaseException, source: str, names_in_scope: list[str]) -> str:
    if isinstance(error, ConfigError):
        return str(error)
    if isinstance(error, SyntaxError):
        hint = "; this looks like Python 2, but configs are Python 3"
        return f"SyntaxError: {error.msg}{hint if _PYTHON2_SYNTAX.search(source) else ''}"
    if isinstance(error, SystemExit):
        return f"the config called exit({error.code!r})"

    cause = f"{type(error).__name__}: {error}"
    quoted = re.findall(r"'(\w+)'", str(error))
    if quoted and isinstance(error, (NameError, AttributeError, ImportError)):
        name = quoted[-1]
        if name in _PYTHON3_NAMES:
            return (
                f"{cause}; that is Python 2, and configs are Python 3: use {_PYTHON3_NAMES[name]}"
            )
        if isinstance(error, NameError):
            return cause + suggestion(name, names_in_scope)
    return cause
