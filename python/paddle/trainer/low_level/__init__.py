"""The calls that are older than the helpers and refer to layers by name.

They translate their arguments for the helpers, so that shapes are worked out in one place.
"""

from .arguments import *
from .definitions import *
from .layer import *
