"""`jointlab run` and `jointlab attach`."""

from pathlib import Path
from typing import Annotated

import typer

from daq.commands._engine import Archive, Curve, Headless, Speed, open_ui, run_headless, simulation_speed
from daq.commands._output import JsonFlag
from daq.errors import UserError


def _angle(option: str, text: str | None) -> float | None:
    from daq.control.guards import number

    try:
        return None if text is None else number(text, "rad")
    except UserError as error:
        raise UserError(f"{option}: {error}") from None


def run(
    context: typer.Context,
    rig: Annotated[Path | None, typer.Argument(help="The rig file; with --simulate, the example by default.")] = None,
    archive: Archive = Path("runs"),
    simulate: Annotated[bool, typer.Option("--simulate", help="Rehearse on a simulated rig and specimen.")] = False,
    headless: Headless = False,
    speed: Speed = None,
    specimen: Annotated[Path | None, typer.Option(help="The specimen file.")] = None,
    protocol: Annotated[str, typer.Option(help="sac, fema461, atc24, eccs, monotonic, or a TOML file.")] = "sac",
    max_drift: Annotated[str | None, typer.Option(help="Where the protocol ends.", metavar="RAD")] = None,
    yield_drift: Annotated[str | None, typer.Option(help="For atc24 and eccs.", metavar="RAD")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="A tag for the run; may be repeated.")] = None,
    curve: Curve = None,
    seed: Annotated[int, typer.Option(help="Of the simulated sensors' noise.", min=0)] = 0,
    json: JsonFlag = False,
) -> None:
    """Run a test. In the UI, F5 starts and Escape holds."""
    if speed is not None and not simulate:
        raise UserError("--speed needs --simulate. A real jack's speed is set in the rig or protocol file.")
    if json and not headless:
        raise UserError("--json needs --headless.")
    from daq.control.client import launch
    from daq.control.job import Job

    job = Job.choose(
        rig,
        specimen,
        protocol,
        archive=archive,
        simulate=simulate,
        speed=simulation_speed(speed, headless),
        max_drift=_angle("--max-drift", max_drift),
        yield_drift=_angle("--yield-drift", yield_drift),
        seed=seed,
        tags=tuple(tag or ()),
        wait_at_end=False if headless else None,
    )
    if headless:
        run_headless(job, simulate, json)
    else:
        open_ui(context, lambda: launch(job), curve, "Add --headless to run without one.")


def attach(context: typer.Context, archive: Archive = Path("runs"), curve: Curve = None) -> None:
    """Open a UI on the test in progress. If another is in command, this one only watches."""
    from daq.control import client

    pointer = client.find(archive)
    open_ui(context, lambda: client.Client(pointer), curve, f"`jointlab runs --archive {archive}` works without one.")


def register(app: typer.Typer) -> None:
    app.command()(run)
    app.command()(attach)
