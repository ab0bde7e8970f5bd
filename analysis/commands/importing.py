"""`jointlab import`: archive another logger's file as a run."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from analysis.commands._source import SpecimenOption, positive_quantity
from daq.commands._output import JsonFlag, print_json, progress, remark, say
from daq.errors import UserError


def import_file(
    source: Annotated[Path, typer.Argument(metavar="FILE", help="A laboratory file of raw channels.")],
    rig: Annotated[Path, typer.Option("--rig", metavar="RIG", help="The rig; its channels are named as the columns.")],
    archive: Annotated[Path, typer.Option("--archive", metavar="DIR", help="The archive.")] = Path("runs"),
    specimen: SpecimenOption = None,
    rate: Annotated[
        str | None, typer.Option("--rate", metavar="RATE", help='For a file without time: "10 Hz".')
    ] = None,
    started: Annotated[
        str | None, typer.Option("--started", metavar="DATE", help="When the test began, as 2026-03-19T10:00.")
    ] = None,
    tag: Annotated[list[str] | None, typer.Option("--tag", metavar="TAG", help="A tag for the run.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Archive a laboratory file as a run."""
    from analysis.readers.rigged import Recording
    from analysis.readers.sources import specimen_of

    hertz = None if rate is None else positive_quantity("--rate", rate, "Hz")
    try:
        began = datetime.now() if started is None else datetime.fromisoformat(started)
    except ValueError:
        raise UserError(f"--started {started!r} is not a date. Write it as 2026-03-19 or 2026-03-19T10:00.") from None
    began = began.astimezone(began.tzinfo)
    with progress("Importing") as advance:
        advance(0.1, f"reading {source.name}")
        tested, recording = specimen_of(specimen), Recording.read(source, rig, hertz)
        advance(0.5, "archiving")
        path = recording.archive(archive, tested, tuple(tag or ()), began.isoformat(timespec="seconds"))
    for note in recording.notes:
        remark(f"{source.name}: {note}")
    if recording.others:
        names = ", ".join(column.name for column in recording.others)
        remark(f"{source.name}: Not archived, as the rig has no such channels: {names}.")
    if as_json:
        print_json({"path": path, "samples": len(recording.samples.time)})
    else:
        say(str(path))


def register(app: typer.Typer) -> None:
    app.command("import")(import_file)
