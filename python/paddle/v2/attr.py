"""Options of parameters and of layers."""

from paddle.trainer_config_helpers import attrs

from .renaming import adopt

Param, Extra, Hook = attrs.ParamAttr, attrs.ExtraAttr, attrs.HookAttr
__all__ = ["Extra", "Hook", "Param"]
__getattr__ = adopt(globals(), attrs, lambda name: name)
