"""The config language: `from paddle.trainer_config_helpers import *`."""

from paddle.config.exports import Unavailable as _Unavailable

from . import layer_math as layer_math
from .activations import *
from .attrs import *
from .config_parser_utils import *
from .data_sources import *
from .evaluators import *
from .layers import *
from .networks import *
from .optimizers import *
from .poolings import *
from .recommender import *
from .tables import *
from .use import *

default_decorators = _Unavailable("default_decorators")
utils = _Unavailable("utils")
