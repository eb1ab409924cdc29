"""Python 2 source as Python 3, and the places where only its author knows what was meant."""

from __future__ import annotations

import ast
import functools
import importlib
import warnings
from collections.abc import Iterator
from typing import Any

from paddle.utils.command import CommandError

# fissix is the maintained lib2to3, which left the standard library in Python 3.13.
_LIBRARIES = ("fissix", "lib2to3")
# `import` would make a config's imports relative, and configs have variables named `input`. The
# others only change style. `future` would drop the import that says what `/` means.
_UNWANTED_FIXERS = ("import", "input", "future", "buffer", "idioms", "set_literal", "ws_comma")
_PYTHON3_NODES = (ast.JoinedStr, ast.NamedExpr, ast.Nonlocal, ast.YieldFrom, ast.AsyncFunctionDef)
_TAB_WIDTH = 8  # Python 2's

_DIVISION = "`/` rounded down between integers; write `//` if both sides are integers"
_PICKLE = 'a pickle needs a file opened with "rb", and encoding="latin1" if Python 2 wrote arrays'
_CMP = "comparison functions are gone; use key=, with functools.cmp_to_key if need be"
_FUNCTIONS = {
    "cmp": _CMP,
    "file": "file() is gone; use open()",
    "hash": "hash() of a string differs from Python 2's, so hashed ids will not fit an old model",
    "round": "round() now returns an integer, and takes halves to the even number",
}


class NotPython(ValueError):
    pass


def syntax_error(source: str) -> SyntaxError | None:
    """What Python 3 has against `source`."""
    try:
        _parse(source)
    except SyntaxError as error:
        return error
    return None


def is_python3_only(source: str) -> bool:
    """Whether it has syntax that Python 2 lacks, so that there is nothing to convert or doubt."""
    return not syntax_error(source) and any(
        isinstance(node, _PYTHON3_NODES)
        or getattr(node, "annotation", None)
        or getattr(node, "returns", None)
        for node in ast.walk(_parse(source))
    )


def convert(source: str) -> str:
    # Where no print is a statement, print(a, b) must not become print((a, b)).
    is_valid = syntax_error(source) is None
    tool = _tool(print_is_function=is_valid)
    try:
        tree = tool.refactor_string(source + "\n", "source")
    except Exception as error:  # the library's parser and tokenizer have several of their own
        if is_valid:
            return source  # syntax that is newer than the library
        line = _line_of(error)
        raise NotPython(f"line {line} is not Python 2" if line else "it is not Python 2") from None
    if isinstance(syntax_error(str(tree)), IndentationError):
        for leaf in tree.leaves():
            leaf.prefix = leaf.prefix.expandtabs(_TAB_WIDTH)
            if leaf.value.isspace():
                leaf.value = leaf.value.expandtabs(_TAB_WIDTH)
    return str(tree)[:-1]


def doubts(source: str) -> list[tuple[int, str]]:
    """Lines of a converted source that may not do what they did, each with the reason."""
    if error := syntax_error(source):
        return [(error.lineno or 1, f"this is still not Python 3: {error.msg}")]
    nodes = list(ast.walk(_parse(source)))
    divided_exactly = any(
        isinstance(node, ast.ImportFrom)
        and node.module == "__future__"
        and any(alias.name == "division" for alias in node.names)
        for node in nodes
    )
    found: set[tuple[int, str]] = set()
    for node in nodes:
        if isinstance(node, ast.Call):
            found.update((node.lineno, reason) for reason in _doubts_of_call(node))
        elif isinstance(node, (ast.BinOp, ast.AugAssign)) and isinstance(node.op, ast.Div):
            sides = [node.left, node.right] if isinstance(node, ast.BinOp) else [node.value]
            if not divided_exactly and not any(map(_is_float, sides)):
                found.add((node.lineno, _DIVISION))
    return sorted(found)


def _parse(source: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of escapes that both versions read alike
        return ast.parse(source)


@functools.cache
def _tool(print_is_function: bool) -> Any:
    for library in _LIBRARIES:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # lib2to3 announces its removal
                refactor = importlib.import_module(f"{library}.refactor")
        except ImportError:
            continue
        fixers = refactor.get_fixers_from_package(f"{library}.fixes")
        wanted = [name for name in fixers if name.rpartition(".fix_")[2] not in _UNWANTED_FIXERS]
        return refactor.RefactoringTool(wanted, {"print_function": print_is_function})
    raise CommandError("converting needs the package fissix: pip install fissix")


def _line_of(error: Exception) -> int | None:
    context = getattr(error, "context", None)
    return context[1][0] if context else getattr(error, "lineno", None)


def _is_float(node: ast.expr) -> bool:
    """Whether the text alone shows it."""
    while isinstance(node, ast.BinOp) and not isinstance(node.op, ast.Mod):
        if _is_float(node.right):
            return True
        node = node.left
    if isinstance(node, ast.UnaryOp):
        return _is_float(node.operand)
    if isinstance(node, ast.Call):
        return _name(node.func) in ("float", "math.sqrt", "math.exp", "math.log", "math.pow")
    return isinstance(node, ast.Constant) and isinstance(node.value, float)


def _name(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_name(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _doubts_of_call(call: ast.Call) -> Iterator[str]:
    name = _name(call.func)
    if name in _FUNCTIONS:
        yield _FUNCTIONS[name]
    if any(keyword.arg == "cmp" for keyword in call.keywords) or (
        name.endswith(".sort") and name.partition(".")[0] not in ("np", "numpy") and call.args
    ):
        yield _CMP
    if name.lower().endswith(("pickle.load", "pickle.loads")):
        yield _PICKLE
    if name.endswith((".decode", ".encode")):
        yield "text files now give str, which has no decode() and never equals bytes"
    modes = [
        *call.args[1:2],
        *(keyword.value for keyword in call.keywords if keyword.arg == "mode"),
    ]
    if name == "open" and any(
        isinstance(mode, ast.Constant) and "b" in str(mode.value) for mode in modes
    ):
        yield 'a file opened with "b" holds bytes, which never equal str; drop the "b" for text'
