"""All that a data provider's module needs: `from paddle.trainer.PyDataProvider2 import *`."""

import collections
import functools
import itertools
import logging
import pickle as cPickle

from paddle.provider import input_types as _input_types
from paddle.provider.declaration import CacheType, provider
from paddle.provider.input_types import *

__all__ = ["CacheType", "cPickle", "collections", "functools", "itertools", "logging", "provider"]
__all__ += _input_types.__all__
