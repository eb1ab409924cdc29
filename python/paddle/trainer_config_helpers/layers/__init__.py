"""The layer helpers. Each checks its arguments, works out its size and calls `define_layer`."""

from paddle.config.exports import export

from ..layer_output import *
from .basic import *
from .costs import *
from .mixed import *
from .parameterless import *
from .sequence import *

export(globals())
