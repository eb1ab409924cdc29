"""Replaces itself with the compiled extension, which lies beside the GPU plug-ins.

That is the folder above python/, in an installation and in a build tree's lib/paddle. Imported
straight from a checkout, it is in $PADDLE_BUILD_DIR, or else in the checkout's build/.
"""

import importlib.machinery
import importlib.util
import os
import sys

from paddle.installation import RESOURCE_FOLDER


def _load() -> object:
    above = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    build = os.environ.get("PADDLE_BUILD_DIR") or os.path.join(above, "build")
    for folder in (above, RESOURCE_FOLDER, os.path.join(build, "lib", "paddle")):
        path = os.path.join(folder, "_engine" + importlib.machinery.EXTENSION_SUFFIXES[0])
        spec = importlib.util.spec_from_file_location(__name__, path)
        if os.path.exists(path) and spec and spec.loader:
            module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            return module
    raise ImportError(
        f"paddle's engine was not built for this Python ({sys.executable}). Run `pip install .` "
        "in the source folder, or build with pybind11 and -DPython_EXECUTABLE."
    )


sys.modules[__name__] = _load()  # type: ignore[assignment]
