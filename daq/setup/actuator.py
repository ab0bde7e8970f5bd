"""The jack and how it is driven."""

from typing import Annotated, Literal

from daq.setup.description import AnyCase, Description, Force, Length, Speed, Time
from daq.setup.wiring import Output


class Actuator(Description):
    """Extending the ram gives positive drift."""

    drive: Annotated[Literal["servo", "valves", "manual"], AnyCase]
    capacity: Force
    stroke: Length
    """From end to end. A test starts at mid-stroke."""
    speed: Speed
    """The testing speed of a servo; with valves or by hand, the ram's speed under load."""
    max_speed: Speed | None = None
    """The most that a servo may be asked for; with a two-stage pump, the ram's speed at no load."""
    delay: Time = 0.1
    """From a command to the ram's response."""
    output: Output | None = None
