"""Turns whatever a config raised into a short message about the user's own lines."""

from __future__ import annotations

import linecache
import re
import traceback

from paddle.config.errors import ConfigError, Place, is_users_file, suggestion

_MOST_CALLERS = 4

_PYTHON2_SYNTAX = re.compile(
    r"""\b(print|exec)\s+[^\s(=] | \bexcept\s+[\w.]+\s*, | \braise\s+\w+\s*, | \bur["']
        | \b\d+L\b | (?<![\w.])0\d+\b | <> | ` | \blambda\s*\( | \bdef\s+\w+\((.*,)?\s*\(""",
    re.VERBOSE,
)
_WAS_A_LIST = re.compile(r"'(map|filter|zip|range|dict_keys|dict_values|dict_items)'")
_PYTHON3_NAMES = {
    "basestring": "str",
    "cPickle": "pickle",
    "cStringIO": "io",
    "ConfigParser": "configparser",
    "Queue": "queue",
    "StringIO": "io",
    "execfile": "Import",
    "has_key": "the operator `in`",
    "imap": "map",
    "iteritems": "items",
    "iterkeys": "keys",
    "itervalues": "values",
    "izip": "zip",
    "long": "int",
    "maxint": "sys.maxsize",
    "raw_input": "input",
    "reduce": "functools.reduce",
    "unichr": "chr",
    "unicode": "str",
    "xrange": "range",
}
_UPGRADE = "`paddle upgrade FILE` converts it"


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
        return f"SyntaxError: {error.msg}{python2_advice(error, source)}"
    if isinstance(error, SystemExit):
        return f"the config called exit({error.code!r})"

    advice = python2_advice(error, source)
    if isinstance(error, NameError) and not advice:
        advice = suggestion(_last_quoted(error), names_in_scope)
    return f"{type(error).__name__}: {error}{advice}"


def python2_advice(error: BaseException, source: str) -> str:
    """The end of a message, if the error at the line `source` looks like Python 2's doing."""
    name = _last_quoted(error)
    if isinstance(error, SyntaxError):
        is_python2 = isinstance(error, TabError) or bool(_PYTHON2_SYNTAX.search(source))
    elif isinstance(error, (NameError, AttributeError, ImportError)) and name in _PYTHON3_NAMES:
        return f"; that is Python 2: use {_PYTHON3_NAMES[name]}, or {_UPGRADE}"
    else:
        is_python2 = isinstance(error, (TypeError, AttributeError)) and bool(
            _WAS_A_LIST.search(str(error))
        )
    return f"; this looks like Python 2, and {_UPGRADE} to Python 3" if is_python2 else ""


def _last_quoted(error: BaseException) -> str:
    return str(["", *re.findall(r"'(\w+)'", str(error))][-1])
