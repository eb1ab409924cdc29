"""The two ends of a network, and helpers that define several layers."""

from paddle.config.exports import export

from .attention import *
from .ends import *
from .images import *
from .sequences import *
from .units import *

export(globals())
