"""What happened during a run, besides its samples."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any


def timestamp() -> str:
    """The present time, in ISO form with its zone."""
    return datetime.now().astimezone().isoformat(timespec="seconds")


@dataclass(frozen=True)
class Event:
    """`zero` events carry {channel, reading}: from `time` on that is the channel's zero, or, if None, it is invalid."""

    time: float
    """Seconds on the run's own clock."""
    kind: str
    text: str
    data: dict[str, Any] = field(default_factory=dict)
    at: str = field(default_factory=timestamp)
