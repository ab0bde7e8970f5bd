"""Simulated sensors: offset, noise, quantisation, end of range, and the ways in which they fail."""

import math

import numpy as np
from numpy.typing import NDArray

from daq.setup.rig import Rig

FAULTS = ("frozen", "saturated", "reversed", "nan", "slipping", "fallen")
NOISE = 1e-5
"""The standard deviation, as a share of the range."""
BITS = 16
SLIP_SPEED = 0.3
"""Of a loose bracket, in mm/s."""

Array = NDArray[np.float64]


class Transducers:
    def __init__(self, rig: Rig, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        channels = rig.channels
        spans = [c.span if math.isfinite(c.span) else 200.0 if c.unit == "mm" else 2000.0 for c in channels]
        self._span = np.array(spans)
        self._scale = np.array([[1 / c.gain] for c in channels])
        self._low, self._high = np.array([c.raw_range for c in channels]).T[:, :, None]
        self._quantum = self._span[:, None] * np.abs(self._scale) / 2**BITS
        self._noise = self._span[:, None] * np.abs(self._scale) * NOISE
        # An LVDT is mounted by eye, near the middle of its range. A ram's own transducer is centred on mid-stroke.
        mounted = np.array([[c.unit == "mm" and c.role != "stroke"] for c in channels])
        middle = [[sum(c.raw_range) / 2 if c.range else c.calibration.raw_offset] for c in channels]
        rest = np.where(mounted, middle, [[c.calibration.raw_offset] for c in channels])
        error = np.where(mounted, 0.01, 0.0004) * self._random.uniform(-1, 1, mounted.shape)
        exact = np.array([[c.role == "stroke"] for c in channels])
        self._zero = rest + np.where(exact, 0.0, error) * self._span[:, None] * self._scale
        self._faults: dict[int, tuple[str, float, float]] = {}

    def fail(self, index: int, kind: str, now: float, value: float) -> None:
        self._faults[index] = kind, now, value

    def repair(self) -> None:
        self._faults.clear()

    def shift(self, index: int, amount: float) -> None:
        self._zero[index] += amount * self._scale[index]

    def read(self, values: Array, now: float) -> Array:
        """The readings for true values of shape (channels, n)."""
        if self._faults:
            values = values.copy()
        noise = self._random.standard_normal(values.shape)
        for index, (kind, since, then) in self._faults.items():
            span, value = self._span[index], values[index]
            values[index] = {
                "frozen": then,
                "saturated": 2 * span,
                "reversed": 2 * then - value,
                "nan": math.nan,
                "slipping": value - SLIP_SPEED * (now - since),
                "fallen": then - 0.25 * span,
            }[kind]
            noise[index] *= kind != "frozen"
        raw: Array = values * self._scale + self._zero + noise * self._noise
        raw = np.rint(raw / self._quantum) * self._quantum
        np.minimum(np.maximum(raw, self._low, out=raw), self._high, out=raw)
        return np.asarray(raw)
