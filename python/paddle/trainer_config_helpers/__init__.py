"""The config language: `from paddle.trainer_config_helpers import *`."""

from . import default_decorators as default_decorators
from . import layer_math as layer_math
from . import utils as utils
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
