"""The text of each panel, from the engine's state. Users' words are only ever text, never markup."""

import math
from collections.abc import Iterable, Sequence

from rich.text import Text

from daq.control.job import Job
from daq.control.state import ChannelState, CycleRow, Item, Logged, State
from daq.text import printable
from daq.tui.letters import large

GONE = "NO LINK"
_MARKS = {"ok": ("ok  ", "green"), "warn": ("WARN", "bold yellow"), "fail": ("FAIL", "bold red")}
_ROUTINE = ("state", "peak", "cycle", "load_drop")
"""Events that other panels show, or that would crowd out the rest."""
NEAR = 0.8
"""A channel that has used this share of its limit or range is marked."""


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def figure(value: float, form: str) -> str:
    return format(value, form.replace(".", "z.")) if math.isfinite(value) else "-"


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def banner(mode: str, state: State, job: Job, commanding: bool, tall: bool) -> Text:
    """A person at a hand pump is told which way to go, in place of the mode."""
    word, detail = mode, clock(state.time)
    if job.actuator.drive == "manual" and mode in ("RUNNING", "SHAKEDOWN", "JOG", "UNLOADING"):
        word = "EXTEND" if state.cue > 0 else "RETRACT" if state.cue < 0 else "STOP"
        detail = f"{word.lower()} {abs(state.cue):.1f} mm  {detail}"
    marks = ["SIMULATED"] * job.simulate + ["WATCHING ONLY"] * (not commanding)
    name = job.specimen.name if job.specimen else job.rig.name
    sides = f"{mode}  {detail}", "  ".join(marks), name.replace("\n", " ")
    rows = [f" {left}   {right}" for left, right in zip(large(word), sides, strict=True)]
    if tall:
        doubled = ("".join(_double(cell, half) for cell in row) for row in large(word) for half in (0, 1))
        rows = [f" {left}   {right}" for left, right in zip(doubled, ("", *sides, ""), strict=False)]
    return plain("\n".join(rows), "bold")


def _double(cell: str, half: int) -> str:
    return "██" if cell in ("█▀", "█▄")[half] else "  "


def readout(state: State) -> Text:
    drift = "Stroke drift" if state.control == "drift_from_stroke" else "Drift"
    parts = (
        f"Load {figure(state.load, '+.1f')} kN",
        f"Moment {figure(state.moment, '+.1f')} kN m",
        *([f"{drift} {figure(state.drift, '+.5f')}"] if state.control != "rotation" else []),
        f"Rotation {figure(state.rotation, '+.5f')} rad",
    )
    return plain("  ".join(parts), "bold")


def progress(state: State, width: int) -> Text:
    place = state.progress
    pause = "" if state.pause == "never" else f"  pause/{state.pause}"
    text = (
        f"Step {place.step}/{place.steps}  cycle {place.cycle}/{place.cycles}  to {place.target:+g}  "
        f"{state.speed:g} mm/s  {clock(place.time_left)} left{pause} "
    )
    room = max(width - len(text) - 5, 0)
    done = round(room * place.fraction)
    return Text.assemble(text, ("━" * done, "green"), ("·" * (room - done), "grey50"), f"{place.fraction:5.0%}")


def message(state: State) -> Text:
    lines = [state.message, *(f"Also: {fault.text}" for fault in state.faults if fault.text not in state.message)][:3]
    warnings = [f"Warning: {fault.text}" for fault in state.warnings[:2]]
    return Text("\n").join([plain(line, "bold") for line in lines if line] + [plain(w, "yellow") for w in warnings])


def _sized(value: float) -> str:
    return figure(value, ".0f" if abs(value) >= 1000 else ".1f" if abs(value) >= 10 else ".2f")


def channels(rows: Sequence[ChannelState], wide: bool) -> Text:
    size = 16 if wide else 7
    lines = [Text(f" {'Channel':{size}}{'value':>9} {'':5}{'to limit':>8}{'to end':>7}", "bold")]
    for row in rows:
        good, near = row.status in ("ok", "unzeroed"), row.used > NEAR
        margins = f"{_sized(row.to_limit):>8}{_sized(row.to_end):>7}"
        if row.status != "ok" and not wide:
            margins = f"{row.status.replace('_', ' '):>15}"
        elif wide:
            used = min(round(10 * row.used), 10) if math.isfinite(row.used) else 0
            margins += f" {'■' * used:·<10} {row.status.replace('_', ' ') if row.status != 'ok' else ''}"
        value = figure(row.value, "+.3f" if abs(row.value) < 1000 else "+.0f")
        mark, style = ("!", "bold red") if not good else ("!", "yellow") if near else (" ", "")
        name = row.name.replace("\n", " ")
        lines.append(plain(f"{mark}{name:{size}.{size}}{value:>9} {row.unit:5.5}{margins}", style))
    return Text("\n").join(lines)


def cycles(rows: Sequence[CycleRow], most: int) -> Text:
    """The newest first, so that the latest is always in sight."""
    lines = [Text("Cyc  drift %  M+ kNm M- kNm E kJ  K MNm/rad best %", "bold")]
    for row in rows[: -most - 1 : -1]:
        reach = "/".join(figure(abs(100 * drift), ".2f") for drift in row.drift)
        strength = "/".join(figure(100 * share, ".0f") for share in row.strength)
        lines.append(
            Text(
                f"{row.cycle:3} {reach:>9} {figure(row.moment[0], '+.1f'):>6} {figure(row.moment[1], '+.1f'):>6} "
                f"{figure(row.energy, '.2f'):>5} {figure(row.stiffness / 1000, '.2f'):>8} {strength:>7}",
                "yellow" if any(share < 0.8 for share in row.strength) else "",
            )
        )
    return Text("\n").join(lines)


def events(rows: Iterable[Logged], most: int) -> Text:
    styles = {"fault": "bold red", "warning": "yellow", "note": "bold cyan"}
    shown = [row for row in rows if row.kind not in _ROUTINE][: -most - 1 : -1]
    lines = [plain(f"{clock(row.time)} {row.text}", styles.get(row.kind, "")) for row in shown]
    return Text("\n").join([Text("Events, newest first", "bold"), *lines])


def _items(title: str, items: Sequence[Item], brief: bool) -> list[Text]:
    lines = [
        Text.assemble(_MARKS[item.verdict], " ", plain(item.name))
        + plain("" if brief and item.verdict == "ok" else f": {item.text}")
        for item in items
    ]
    return [Text(title, "bold"), *lines] if items else []


def checklist(state: State, wide: bool) -> Text:
    return Text("\n").join(_items("Shakedown", state.shakedown, False) + _items("Checklist", state.checklist, not wide))
