"""Linear scaling of a network's inputs and outputs."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.learning.network import Tensor


@dataclass(frozen=True, eq=False)
class Scaling:
    """scaled = (value - offset) / span, column by column."""

    offset: NDArray[np.float64]
    span: NDArray[np.float64]

    @classmethod
    def between(cls, values: ArrayLike, low: float = 0.0, high: float = 1.0) -> Self:
        """Take each column's smallest value to `low` and its largest to `high`; a constant column goes to `low`."""
        least, most = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
        span = np.where(most > least, (most - least) / (high - low), 1.0)
        return cls(least - low * span, span)

    def apply(self, values: Tensor) -> Tensor:
        return (values - self.offset) / self.span

    def undo(self, scaled: Tensor) -> Tensor:
        return scaled * self.span + self.offset
