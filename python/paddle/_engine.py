"""Replaces itself with the compiled extension, which _engine.pyi describes."""

import sys

from paddle import extension

sys.modules[__name__] = extension.load(__name__)
