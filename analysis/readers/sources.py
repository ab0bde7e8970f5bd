"""From a path to a record: a laboratory file, a file with its rig, or an archived run."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.readers.choice import choose
from analysis.readers.files import ENDINGS, read_file
from analysis.record import Column, Record
from daq.archive.catalogue import is_run
from daq.errors import UserError

if TYPE_CHECKING:
    from daq.setup.rig import Rig
    from daq.setup.specimen import Specimen


def read(
    path: str | Path, rig: str | Path | Rig | None = None, specimen: str | Path | Specimen | None = None
) -> Record:
    """Every column of a file or a run, with none chosen."""
    return _open(Path(path), rig, specimen, [])


def load(
    source: str | Path,
    x: str | int | None = None,
    y: str | int | None = None,
    rig: str | Path | Rig | None = None,
    specimen: str | Path | Specimen | None = None,
    need_y: bool = True,
) -> Record:
    """A record with its deformation (x) and action (y) chosen, each by name or by number from 1."""
    record = _open(Path(source), rig, specimen, [key for key in (x, y) if isinstance(key, str)])
    return choose(record, x, y, need_y)


def sources_in(folder: str | Path) -> list[Path]:
    """The runs and laboratory files in a folder, or the folder itself if it is a run."""
    folder = Path(folder)
    if is_run(folder) or not folder.is_dir():
        return [folder]
    shown = (path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    return sorted(path for path in shown if is_run(path) or (path.is_file() and path.suffix.lower() in ENDINGS))


def _open(path: Path, rig: str | Path | Rig | None, given: str | Path | Specimen | None, wanted: list[str]) -> Record:
    specimen = specimen_of(given)
    # A run's own Parquet file holds electrical readings, which mean nothing without the run.
    if is_run(path) or (path.suffix in (".parquet", ".json") and path.is_file() and _belongs_to_run(path)):
        if rig is not None:
            raise UserError(f"{path} is a run and has its own rig. Leave out --rig; `jointlab revise` corrects a run.")
        return _read_run(path, specimen)
    if path.is_dir():
        raise UserError(f"{path} is a folder, but not a run. Give a file in it, or a run from `jointlab runs`.")
    if rig is None:
        return replace(read_file(path, wanted), specimen=specimen)
    from analysis.readers.rigged import Recording

    return Recording.read(path, rig).record(specimen)


def _belongs_to_run(path: Path) -> bool:
    from daq.archive import folder

    return path.name in (folder.SAMPLES, folder.MANIFEST) and is_run(path.parent)


def specimen_of(given: str | Path | Specimen | None) -> Specimen | None:
    """A specimen, read from its file if need be."""
    if not isinstance(given, str | Path):
        return given
    from daq.setup.specimen import Specimen

    return Specimen.read(Path(given))


def _read_run(path: Path, specimen: Specimen | None) -> Record:
    from daq.archive import derive
    from daq.archive.run import Run

    run = Run.open(path)
    if not len(run.samples.time):
        raise UserError(f"{run.path} holds no samples: it ended before any were recorded.")
    specimen = specimen or run.specimen
    table = derive.table(run.rig, specimen, run.setup.zeros, run.samples, run.events)
    notes = ("This run is simulated.",) * run.simulated + run.remarks
    columns = tuple(Column(name, unit, values) for name, (unit, values) in table.items())
    return Record(str(run.path), columns, notes=notes, run=run, rig=run.rig, specimen=specimen)
