"""The layer helpers. Each checks its arguments, works out its size and calls `define_layer`."""

from paddle.config.exports import export

from ..layer_output import *
from .basic import *
from .convolution import *
from .costs import *
from .definition import layer_support as layer_support
from .generation import *
from .image_pooling import *
from .image_rearranging import *
from .many_classes import *
from .mixed import *
from .normalization import *
from .parameterless import *
from .projections import *
from .rearranging import *
from .recurrent import *
from .recurrent_groups import *
from .sequence import *
from .sequence_editing import *
from .tagging import *
from .weighted import *

export(globals())
