"""What the engine needs of instruments, real or simulated. Every failure is raised as `DeviceError`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray


class Block(NamedTuple):
    """Consecutive samples of all the rig's channels, in the rig's order, at the rate of acquisition."""

    time: NDArray[np.float64]
    """Shape (n,): seconds on the hardware's clock, rising. Lost samples show as a jump."""
    raw: NDArray[np.float64]
    """Shape (channels, n), in each calibration's `raw_unit`. NaN where an instrument gave no number."""
    held: NDArray[np.bool_] | None = None
    """Shape (channels, n): true where a slower source's last reading is repeated. None if all are fresh."""
    backlog: float = 0.0
    """Seconds of samples still waiting in the device."""
    faults: tuple[str, ...] = ()
    """What went wrong since the last block without ending acquisition, such as an overload or a lost port."""


class Sensors(Protocol):
    @property
    def rate(self) -> float:
        """The actual samples per second, known once started."""

    def start(self) -> None:
        """Start acquiring, or start again after a failure."""

    def read(self, timeout: float) -> Block | None:
        """Wait for one control period of samples. At the deadline, give what has come, or None."""

    def close(self) -> None: ...


class Jack(Protocol):
    """What every drive can do. A hand pump does no more."""

    def keep_alive(self) -> None:
        """Feed the watchdog or renew the timed pulse. Call it only after fresh readings have passed their checks."""

    def trip(self) -> None:
        """De-energise the valves or drop the run permit."""

    def close(self) -> None:
        """Leave the ram where it is, and let go of the device."""


class Servo(Jack, Protocol):
    def engage(self, position: float | None) -> float:
        """Match the set-point to the ram, raise the run permit, and return the set-point in mm.

        `position` is the stroke channel's calibrated, signed but not zeroed value, if the rig has one.
        """

    def move_to(self, position: float) -> float:
        """Write a set-point in mm, clamped in range and slew, and return what was written."""


class Valves(Jack, Protocol):
    def engage(self) -> None:
        """Arm, or re-arm after a trip. Refuses unless the hardware would stop the jack when the program dies."""

    def set(self, direction: int) -> None:
        """Extend (1), hold (0) or retract (-1)."""


class Lever(Jack, Protocol):
    def cue(self, remaining: float) -> None:
        """Tell the operator how many mm of signed travel remain; 0 means stop pumping."""


@dataclass(frozen=True)
class Hardware:
    """A rig's instruments, opened but not started. The type of `jack` follows the actuator's `drive`."""

    sensors: Sensors
    jack: Servo | Valves | Lever
    now: Callable[[], float]
    """The clock of `Block.time`, in seconds."""
    simulated: bool = False
    details: dict[str, Any] = field(default_factory=dict)
    """Device models, serial numbers and the like, as JSON, to be stored with the run."""
