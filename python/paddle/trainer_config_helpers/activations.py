"""What a layer's `act` may be."""

from __future__ import annotations

from paddle.config.exports import export


class BaseActivation:
    def __init__(self, name: str, support_hppl: bool) -> None:
        self.name = name
        self.support_hppl = support_hppl

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class _BuiltIn(BaseActivation):
    def __init__(self) -> None:
        super().__init__(self.name, self.name in ("tanh", "sigmoid", "relu"))


class LinearActivation(_BuiltIn):
    name = ""


class SigmoidActivation(_BuiltIn):
    name = "sigmoid"


class TanhActivation(_BuiltIn):
    name = "tanh"


class STanhActivation(_BuiltIn):
    name = "stanh"  # 1.7159 tanh(2z/3)


class SoftSignActivation(_BuiltIn):
    name = "softsign"  # z / (1 + |z|)


class ReluActivation(_BuiltIn):
    name = "relu"


class BReluActivation(_BuiltIn):
    name = "brelu"  # z, clamped to [0, 24]


class SoftReluActivation(_BuiltIn):
    name = "softrelu"  # ln(1 + exp z)


class AbsActivation(_BuiltIn):
    name = "abs"


class SquareActivation(_BuiltIn):
    name = "square"


class ExpActivation(_BuiltIn):
    name = "exponential"


class LogActivation(_BuiltIn):
    name = "log"


class SqrtActivation(_BuiltIn):
    name = "sqrt"


class ReciprocalActivation(_BuiltIn):
    name = "reciprocal"


class SoftmaxActivation(_BuiltIn):
    name = "softmax"


IdentityActivation = LinearActivation

export(globals())
