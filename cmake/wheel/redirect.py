"""Stands for the wheel's `paddle` package on the path that the programs give Python.

With site-packages itself on that path, everything in it would hide the standard library, and the
packages of any other interpreter that --python_bin names.
"""

import importlib
import importlib.machinery
import os
import sys

_package = sys.modules[__name__]
_package.__path__[:] = [os.path.normpath(os.path.join(__file__, "../../../../../.."))]
__file__ = os.path.join(_package.__path__[0], "__init__.py")
importlib.import_module("paddle.installation")  # warns first, if that file is paddlepaddle's
importlib.machinery.SourceFileLoader(__name__, __file__).exec_module(_package)
