"""The engine as a UI sees it."""

import math

from daq.control.checklist import checklist, settling
from daq.control.commands import allowed
from daq.control.engine import Engine
from daq.control.gauges import Rest, combine, zeroable
from daq.control.state import ChannelState, Overview, State

SHOWN_CYCLES = 500


def _message(engine: Engine) -> str:
    mode, gauges = engine.mode, engine.gauges
    if mode in ("SAVING", "COMPLETE", "STOPPED"):
        return (
            "Saving the run." if mode == "SAVING" else f"Saved in {engine.path}." if engine.path else "No test was run."
        )
    if engine.move is not None:
        return ""
    if engine.faults:
        worst = max(engine.faults, key=lambda fault: fault.action == "trip")
        return f"{engine.message} {worst}".strip()
    if mode == "SETUP":
        if engine.job.simulate:
            return "Ready to start. A simulation zeroes and arms by itself."
        if gauges.rig.names[gauges.load] not in gauges.zeros:
            return "Zero the load before the jack is pinned."
        return "Go through the checklist, then arm." if gauges.zeroed else "Pin the jack, then zero the displacements."
    if mode == "ARMED":
        return f"{engine.message} Start the test, or a shakedown.".strip()
    done = "The protocol is done. Unload, add a step or finish." * engine.test.sequence.done
    return f"{engine.message} {done}".strip() or "Resume when ready."


def _channel(engine: Engine, index: int, rest: Rest) -> ChannelState:
    gauges = engine.gauges
    channel, value, raw = gauges.rig.channels[index], engine.reading.values[index], engine.reading.raw[index]
    status = next((f.check for f in engine.present if f.channel == channel.name or f.check == "feedback"), "ok")
    if status == "feedback":
        value = raw = math.nan
    if channel.name in gauges.retired or channel.name in gauges.resetting:
        status = "retired" if channel.name in gauges.retired else "resetting"
    elif status == "ok" and (zeroable(channel) or channel.role == "load") and channel.name not in gauges.zeros:
        status = "unzeroed"
    (low, high), (bottom, top) = gauges.bounds(channel), channel.raw_range
    limit = high if value > 0 else low
    of_limit = value / limit if limit * value > 0 else 0.0
    of_range = abs(2 * raw - bottom - top) / (top - bottom) if channel.range else 0.0
    return ChannelState(
        channel.name,
        channel.role,
        channel.unit,
        value,
        status,
        (low, high),
        min(value - low, high - value),
        min(raw - bottom, top - raw) * abs(channel.gain),
        max(of_range, of_limit),
        channel.calibration.raw_unit,
        rest.mean,
        rest.noise,
        rest.steady,
    )


def state(engine: Engine) -> State:
    reading, test, move = engine.reading, engine.test, engine.move
    blind = math.nan if any(fault.check == "feedback" for fault in engine.present) else 0.0
    drift = reading.position / test.arm + blind
    return State(
        mode=engine.mode,
        message=_message(engine),
        faults=engine.faults,
        warnings=tuple(fault for fault in engine.present if fault.key not in engine.latched),
        allowed=allowed(engine),
        started=engine.started,
        run=str(engine.path) if engine.path else None,
        time=engine.time if engine.started or engine.recorder.journal else 0.0,
        load=reading.load + blind,
        moment=reading.load * test.arm / 1000 + blind,
        drift=drift,
        rotation=combine(engine.gauges.rotation, reading.values) + blind,
        control=engine.gauges.control,
        cue=move.direction * max(move.remaining, 0.0) if move else 0.0,
        speed=test.speed,
        pause=test.pause,
        progress=test.progress(drift if engine.started else 0.0, settling(engine)),
        channels=tuple(_channel(engine, index, rest) for index, rest in enumerate(engine.gauges.rests())),
        checklist=() if engine.started else checklist(engine),
        shakedown=engine.report,
    )


def overview(engine: Engine) -> Overview:
    recorder, arm = engine.recorder, engine.test.arm
    points = recorder.loop.points
    return Overview(
        drift=[point[0] / arm for point in points],
        rotation=[point[1] for point in points],
        moment=[point[2] * arm / 1000 for point in points],
        time=recorder.histories.times,
        histories={name: recorder.histories.envelope(n) for n, name in enumerate(engine.gauges.rig.names)},
        cycles=engine.test.tally.rows[-SHOWN_CYCLES:],
        events=list(recorder.events),
    )
