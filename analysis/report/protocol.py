"""A protocol's history of drift, as a figure or as text."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from daq.setup.protocol import Protocol


def _travel(protocol: Protocol) -> NDArray[np.float64]:
    return np.abs(np.diff(protocol.corners, prepend=0.0)).cumsum()


def sketch(protocol: Protocol, width: int = 68, height: int = 13) -> str:
    """Drift over time in ASCII, for any terminal."""
    travel, reach = _travel(protocol), protocol.reach
    along = np.union1d(np.linspace(0, travel[-1], width * height * 8), travel)
    rows = np.rint((reach - np.interp(along, travel, protocol.corners)) / (2 * reach) * (height - 1)).astype(int)
    grid = np.full((height, width), " ")
    grid[height // 2] = "-"
    grid[rows, np.rint(along / travel[-1] * (width - 1)).astype(int)] = "*"
    labels = {0: f"{reach:+.4f}", height // 2: "0", height - 1: f"{-reach:+.4f}"}
    return "\n".join(f"{labels.get(n, ''):>7} |{''.join(row).rstrip()}" for n, row in enumerate(grid))


def plot(protocol: Protocol, duration: float | None, path: Path) -> None:
    """Drift over time, or over cumulative drift if the duration is not known."""
    from analysis.report.style import figure, save

    with figure(height=3.2) as fig:
        axes = fig.subplots()
        axes.plot(_travel(protocol) * (duration / 60 / protocol.travel if duration else 1), protocol.corners)
        axes.set(xlabel="Time (min)" if duration else "Cumulative drift (rad)", ylabel="Drift (rad)")
        axes.set_title(protocol.title)
    save(fig, path)
