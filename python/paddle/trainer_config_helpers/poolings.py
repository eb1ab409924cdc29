"""How the steps of a sequence, or the pixels of a window, become one value."""

from __future__ import annotations

from paddle.config import checks
from paddle.config.exports import export


class BasePoolingType:
    def __init__(self, name: str) -> None:
        self.name = name


class MaxPooling(BasePoolingType):
    """The maximum; the first wins a tie. `output_max_index` gives its row in the batch instead."""

    @checks.helper
    def __init__(self, output_max_index: bool | None = None) -> None:
        super().__init__("max")
        self.output_max_index = output_max_index


class AvgPooling(BasePoolingType):
    """The mean."""

    STRATEGY_AVG = "average"
    STRATEGY_SUM = "sum"
    STRATEGY_SQROOTN = "squarerootn"

    @checks.helper
    def __init__(self, strategy: str = STRATEGY_AVG) -> None:
        super().__init__("average")
        valid = (self.STRATEGY_AVG, self.STRATEGY_SUM, self.STRATEGY_SQROOTN)
        self.strategy = checks.choice(strategy, "strategy", valid)


class SumPooling(AvgPooling):
    """The sum of the steps."""

    def __init__(self) -> None:
        super().__init__(self.STRATEGY_SUM)


class SquareRootNPooling(AvgPooling):
    """The sum, divided by the square root of the number of steps."""

    def __init__(self) -> None:
        super().__init__(self.STRATEGY_SQROOTN)


class _OfImages(BasePoolingType):
    def __init__(self) -> None:
        super().__init__(self.name)


class MaxWithMaskPooling(_OfImages):
    """For images: the maximum."""

    name = "max-pool-with-mask"


class CudnnMaxPooling(_OfImages):
    """For images: the maximum, on any device."""

    name = "cudnn-max-pool"


class CudnnAvgPooling(_OfImages):
    """For images: the mean of the window's pixels that are inside the image, on any device."""

    name = "cudnn-avg-pool"


class CudnnAvgInclPadPooling(_OfImages):
    """For images: the sum divided by the whole window's area, on any device."""

    name = "cudnn-avg-incl-pad-pool"


export(globals())
