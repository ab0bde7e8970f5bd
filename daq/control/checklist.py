"""What must be right before the jack is armed."""

import datetime
import math

from daq.archive.journal import check_space
from daq.control.engine import Engine
from daq.control.gauges import zeroable
from daq.control.state import Item, Verdict
from daq.errors import UserError
from daq.setup.preview import preview

DEAD = ("feedback", "no_reading", "frozen", "jump", "backlog")


def _item(name: str, problems: list[str], good: str, verdict: Verdict = "fail") -> Item:
    return Item(name, verdict, " ".join(problems)) if problems else Item(name, "ok", good)


def _channels(engine: Engine, name: str, checks: tuple[str, ...], good: str) -> Item:
    faults = [fault for fault in engine.present if fault.check in checks]
    serious = not engine.gauges.zeroed or any(fault.action != "warn" for fault in faults)
    return _item(name, [fault.text for fault in faults], good, "fail" if serious else "warn")


def time_left(engine: Engine) -> float:
    return engine.test.progress(engine.reading.position / engine.test.arm, settling(engine)).time_left


def settling(engine: Engine) -> float:
    """The seconds that a peak takes besides its travel."""
    return 0.7 if engine.job.actuator.drive == "servo" else 2.0


def disk_space(engine: Engine) -> Item:
    try:
        check_space(engine.job.archive, engine.setup(), time_left(engine))
    except (UserError, OSError) as error:
        return Item("Disk space", "fail", str(error))
    return Item("Disk space", "ok", "There is room for twice the planned time.")


def checklist(engine: Engine) -> tuple[Item, ...]:
    gauges, today = engine.gauges, datetime.date.today()
    rig = gauges.rig
    load = rig.channels[gauges.load]
    expired = [channel.name for channel in rig.channels if channel.calibration.expired(today)]
    travels = [rig.channels[travel.channel] for travel in gauges.travels]
    unlimited = not any(all(map(math.isfinite, gauges.bounds(channel))) for channel in travels)
    loose = [channel.name for channel in rig.channels if zeroable(channel) and channel.name not in gauges.zeros]
    low, high = gauges.bounds(load)
    steering = {"drift": "corrected drift", "drift_from_stroke": "ram stroke", "rotation": "rotation"}[gauges.control]
    return (
        _channels(engine, "Channels alive", DEAD, f"All {len(rig.channels)} give readings."),
        _channels(
            engine,
            "In range",
            ("end_of_range", "limit", "agreement", "column_correction"),
            "All are within their range and limits.",
        ),
        _item("In calibration", [f"Undated or out of date: {', '.join(expired)}."] * bool(expired), "All are.", "warn"),
        _item(
            "Limits set",
            ["No travel channel has both limits, so only the protocol bounds the travel."] * unlimited,
            f"Load from {low:g} to {high:g} kN, and travel.",
            "warn",
        ),
        _item(
            "Protocol fits",
            [f"{problem}." for problem in preview(engine.job.protocol, rig).problems],
            f"To {engine.job.protocol.reach:g} rad of {steering}, within stroke and ranges.",
            "warn",
        ),
        disk_space(engine),
        _item("Load zeroed", ["Zero the load before the jack is pinned."] * (load.name not in gauges.zeros), "Done."),
        _item("Displacements zeroed", ["Pin the jack, then zero the displacements."] * bool(loose), "Done."),
    )
