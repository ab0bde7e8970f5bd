"""When a command may be given. Each guard gives the reason why not, or None."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from daq.control.engine import Engine
from daq.control.state import Fault, Question, Refused
from daq.setup import units

Guard = Callable[[Engine], str | None]
Action = TypeVar("Action", bound=Callable[..., str])
Number = float | str
"""In the program's own unit, or as the operator typed it."""


class Command(NamedTuple):
    action: Callable[..., str]
    guards: tuple[Guard, ...]

    def refusal(self, engine: Engine) -> str | None:
        if engine.outcome is not None:
            return "The test is over."
        return next(filter(None, (guard(engine) for guard in self.guards)), None)


def when(*guards: Guard) -> Callable[[Action], Command]:
    return lambda action: Command(action, guards)


def at_rest(engine: Engine) -> str | None:
    return "The jack is moving. Hold first." if engine.move else None


def before_start(engine: Engine) -> str | None:
    return "The test has started, so its zeros and calibrations stand." if engine.started else at_rest(engine)


def held(engine: Engine) -> str | None:
    return at_rest(engine) if engine.started else "The test has not started."


def not_tripped(engine: Engine) -> str | None:
    return "The jack is tripped. Find the cause, then arm it." if engine.tripped else None


def armed_if_started(engine: Engine) -> str | None:
    return "Arm the jack first." if engine.started and not (engine.armed or engine.job.simulate) else None


def forbid(faults: list[Fault]) -> None:
    if faults:
        raise Refused(str(faults[0]))


def ask(confirm: bool, question: str) -> None:
    if not confirm:
        raise Question(question)


def number(value: Any, unit: str) -> float:
    try:
        if isinstance(value, str):
            value = units.typed(value, unit)
    except ValueError as error:
        raise Refused(f"{error}.") from None
    if not math.isfinite(value):
        raise Refused(f"{value} is not a number of {unit}.")
    return float(value)
