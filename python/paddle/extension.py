"""Loads the compiled extensions, which lie beside the GPU plug-ins.

That is the folder above python/, in an installation and in a build tree's lib/paddle. Imported
straight from a checkout, they are in $PADDLE_BUILD_DIR, or else in the checkout's build/.
"""

from __future__ import annotations

import functools
import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, ModuleSpec
from types import ModuleType

from paddle.installation import RESOURCE_FOLDER


@functools.cache
def load(name: str) -> ModuleType:
    """`name` is the full one, such as "paddle._engine"."""
    above = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    build = os.environ.get("PADDLE_BUILD_DIR") or os.path.join(above, "build")
    for folder in (above, RESOURCE_FOLDER, os.path.join(build, "lib", "paddle")):
        path = os.path.join(folder, name.rpartition(".")[2] + EXTENSION_SUFFIXES[0])
        if os.path.exists(path):
            loader = ExtensionFileLoader(name, path)
            spec = ModuleSpec(name, loader, origin=path)
            module = loader.create_module(spec)
            module.__spec__ = spec  # pybind11 3 reads it
            loader.exec_module(module)
            module.__file__ = path
            return module
    raise ImportError(
        f"{name} was not built for this Python ({sys.executable}). Run `pip install .` in the "
        "source folder, or build with pybind11 and -DPython_EXECUTABLE."
    )
