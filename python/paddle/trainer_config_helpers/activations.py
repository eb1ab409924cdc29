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
    """z"""

    name = ""


class SigmoidActivation(_BuiltIn):
    """1 / (1 + exp(-z)), with z clamped to [-40, 13] so that a cost's logarithm is finite"""

    name = "sigmoid"


class TanhActivation(_BuiltIn):
    """tanh z"""

    name = "tanh"


class STanhActivation(_BuiltIn):
    """1.7159 tanh(2z / 3)"""

    name = "stanh"


class SoftSignActivation(_BuiltIn):
    """z / (1 + abs(z))"""

    name = "softsign"


class ReluActivation(_BuiltIn):
    """max(z, 0)"""

    name = "relu"


class BReluActivation(_BuiltIn):
    """z, clamped to [0, 24]"""

    name = "brelu"


class SoftReluActivation(_BuiltIn):
    """ln(1 + exp z), with z clamped to [-40, 40]"""

    name = "softrelu"


class AbsActivation(_BuiltIn):
    """abs(z)"""

    name = "abs"


class SquareActivation(_BuiltIn):
    """z^2"""

    name = "square"


class ExpActivation(_BuiltIn):
    """exp z"""

    name = "exponential"


class LogActivation(_BuiltIn):
    """ln z"""

    name = "log"


class SqrtActivation(_BuiltIn):
    """sqrt(z)"""

    name = "sqrt"


class ReciprocalActivation(_BuiltIn):
    """1 / z"""

    name = "reciprocal"


class SoftmaxActivation(_BuiltIn):
    """exp(z_j) / sum of exp(z) over the row"""

    name = "softmax"


class SequenceSoftmaxActivation(_BuiltIn):
    """A softmax over the steps of each sequence, or sub-sequence. The size must be 1."""

    name = "sequence_softmax"


IdentityActivation = LinearActivation

export(globals())
