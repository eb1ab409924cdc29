"""The Python side of paddle_trainer: the config language, data providers and trained models."""

from paddle import installation as installation

# Configs and providers import this package too, and must pay for neither NumPy nor `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from paddle.model import Model as Model
else:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name == "Model":
            return import_module("paddle.model").Model
        if name in ("utils", "v2"):
            return import_module(f"paddle.{name}")
        raise AttributeError(f"module 'paddle' has no attribute {name!r}")
