"""What the engine tells a UI. A number that is not known is NaN, and a limit that is not set is infinite."""

from dataclasses import dataclass
from typing import Literal

from daq.errors import UserError

Mode = Literal[
    "SETUP", "ARMED", "SHAKEDOWN", "RUNNING", "HOLD", "TRIPPED", "JOG", "UNLOADING", "SAVING", "COMPLETE", "STOPPED"
]
Pause = Literal["never", "peak", "step"]
Verdict = Literal["ok", "warn", "fail"]
MOVING = ("SHAKEDOWN", "RUNNING", "JOG", "UNLOADING")
OVER = ("COMPLETE", "STOPPED")
WATCHING = "This terminal only watches: another one is in command."
LINK_VERSION = 1
POINTERS = ".engine-*"
"""The files in an archive that lead to its engines."""


class Refused(UserError):
    """The engine did not carry out a command. The message says why, and what to do first."""


class Question(Refused):
    """The command is carried out only if it is given again with `confirm=True`."""


class EngineGone(UserError):
    """The engine has ended, or does not answer."""


@dataclass(frozen=True)
class Fault:
    check: str
    """Its key under [safety] in the rig file."""
    action: Literal["warn", "hold", "trip"]
    text: str
    remedy: str
    channel: str = ""
    side: int = 0
    """For a limit: 1 above it, -1 below it."""

    @property
    def key(self) -> tuple[str, str, int]:
        return self.check, self.channel, self.side

    def __str__(self) -> str:
        return f"{self.text} {self.remedy}"


@dataclass(frozen=True)
class Item:
    """A line of the checklist or of a report."""

    name: str
    verdict: Verdict
    text: str


@dataclass(frozen=True)
class ChannelState:
    name: str
    role: str
    unit: str
    value: float
    status: str
    """ok, unzeroed, resetting, retired, or the name of the check that it fails."""
    limits: tuple[float, float]
    to_limit: float
    """The margin to the nearer limit, in `unit`."""
    to_end: float
    """The margin to the nearer end of the sensor's range, in `unit`."""
    used: float
    """The share of the way from zero to a limit or to the end of the range, whichever is larger."""
    raw_unit: str
    raw: float
    """The mean reading of the last second."""
    noise: float
    """The scatter about it, in `raw_unit`."""
    steady: bool


@dataclass(frozen=True)
class Progress:
    step: int
    steps: int
    cycle: int
    cycles: int
    peaks_done: int
    peaks: int
    target: float
    """The drift that the protocol is heading for."""
    fraction: float
    """Of the protocol's travel."""
    time_left: float
    """Seconds of movement."""
    done: bool


@dataclass(frozen=True)
class State:
    mode: Mode
    message: str
    """Why the engine is in this mode, and what can be done next."""
    faults: tuple[Fault, ...]
    """Those that are latched, oldest first."""
    warnings: tuple[Fault, ...]
    """Those that are present and not latched."""
    allowed: tuple[str, ...]
    """The commands that this mode admits."""
    started: bool
    run: str | None
    """The run's folder, once there is one."""
    time: float
    """Seconds since the start."""
    load: float
    moment: float
    drift: float
    """The measure that the jack is steered by."""
    rotation: float
    control: str
    """What `drift` is: drift, drift_from_stroke or rotation."""
    cue: float
    """Signed mm still to travel; 0 while the ram is to stand still."""
    speed: float
    pause: Pause
    progress: Progress
    channels: tuple[ChannelState, ...]
    checklist: tuple[Item, ...]
    """Empty once the test has started."""
    shakedown: tuple[Item, ...]
    """The report of the last shakedown."""


@dataclass(frozen=True)
class CycleRow:
    """Moments are in kN m and drifts in rad; each pair is (positive, negative)."""

    cycle: int
    step: int
    drift: tuple[float, float]
    moment: tuple[float, float]
    energy: float
    stiffness: float
    strength: tuple[float, float]
    """The peak moment over the best so far; NaN for a cycle smaller than an earlier one."""


@dataclass(frozen=True)
class Logged:
    time: float
    kind: str
    text: str
    at: str
    """The wall clock, in ISO form. For a command, when it reached the engine."""


@dataclass(frozen=True)
class Overview:
    """The test so far, in a size that does not grow with it."""

    drift: list[float]
    """The loop, thinned in path order with its reversals kept. NaN marks a gap."""
    rotation: list[float]
    moment: list[float]
    time: list[float]
    histories: dict[str, list[float]]
    """Each channel's envelope against `time`: the lowest and the highest value of each stretch in turn."""
    cycles: list[CycleRow]
    events: list[Logged]
