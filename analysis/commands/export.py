"""`jointlab export`: a run or a file as a table, or a model as OpenSees materials."""

from pathlib import Path
from typing import Annotated

import typer

from analysis.commands._source import RigOption, SpecimenOption, print_notes, protect_inputs
from daq.commands._output import progress, remark, say
from daq.errors import UserError


def export(
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="A run, a laboratory file, or a model.")],
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="Ends in .csv, .tsv, .xlsx, .parquet or .tdms.")
    ] = None,
    rig: RigOption = None,
    specimen: SpecimenOption = None,
    to: Annotated[str | None, typer.Option("--to", metavar="opensees", help="Write a model for OpenSees.")] = None,
    joint: Annotated[
        Path | None, typer.Option("--joint", metavar="JOINT", help="With --to: the model's joint.")
    ] = None,
) -> None:
    """Write a run or a file as CSV, XLSX, Parquet or TDMS, or a model for OpenSees."""
    protect_inputs(out, (source, rig, specimen, joint))
    if to is None and joint is None:
        if out is None:
            raise UserError("Say where to write: --out FILE.csv for a table, or --to opensees for a model.")
        _export_table(source, out, rig, specimen)
        return
    if (to or "").lower() != "opensees" or rig or specimen:
        raise UserError(
            "A model is exported with --to opensees and perhaps --joint. "
            "A table takes neither: the ending of --out sets its format."
        )
    from analysis.models.opensees import export_model

    written = export_model(source, out, joint)
    for note in written.notes:
        remark(note)
    say(f"Wrote {' and '.join(map(str, written.paths))}")


def _export_table(source: Path, out: Path, rig: Path | None, specimen: Path | None) -> None:
    from analysis.readers import read
    from analysis.readers.exported import export_columns
    from analysis.report.writers import Table, write_table

    with progress("Exporting") as advance:
        advance(0.1, f"reading {source.name}")
        record = read(source, rig, specimen)
        columns = export_columns(record)
        properties = {"source": source.name} | ({"simulated": "yes"} if record.simulated else {})
        values = [column.text() if column.text else column.values for column in columns.values()]
        advance(0.5, f"writing {out.name}")
        write_table(out, Table(list(columns), values, [column.unit for column in columns.values()], properties))
    print_notes(record)
    remark(f"Wrote {len(record):,} rows to {out}")


def register(app: typer.Typer) -> None:
    app.command()(export)
