"""How `pooling_layer` turns the steps of a sequence into one row."""

from __future__ import annotations

from paddle.config import checks
from paddle.config.errors import not_available
from paddle.config.exports import export


class BasePoolingType:
    def __init__(self, name: str) -> None:
        self.name = name


class MaxPooling(BasePoolingType):
    @checks.helper
    def __init__(self, output_max_index: bool | None = None) -> None:
        if output_max_index:
            raise not_available("MaxPooling(output_max_index=True)")
        super().__init__("max")
        self.output_max_index = output_max_index


class AvgPooling(BasePoolingType):
    STRATEGY_AVG = "average"
    STRATEGY_SUM = "sum"
    STRATEGY_SQROOTN = "squarerootn"

    @checks.helper
    def __init__(self, strategy: str = STRATEGY_AVG) -> None:
        super().__init__("average")
        valid = (self.STRATEGY_AVG, self.STRATEGY_SUM, self.STRATEGY_SQROOTN)
        self.strategy = checks.choice(strategy, "strategy", valid)


class SumPooling(AvgPooling):
    def __init__(self) -> None:
        super().__init__(self.STRATEGY_SUM)


class SquareRootNPooling(AvgPooling):
    """The sum, divided by the square root of the number of steps."""

    def __init__(self) -> None:
        super().__init__(self.STRATEGY_SQROOTN)


export(globals())
