"""jointlab compare"""

from pathlib import Path
from typing import Annotated

import typer

from analysis.commands._source import RigOption, Sources, XOption, YOption, load_source
from analysis.commands.analyze import UnitsOption
from daq.commands._output import JsonFlag, print_json, print_table, progress, remark
from daq.errors import UserError

MOST_RECORDS = 24
"""As many as colours and dashes can tell apart."""


def register(app: typer.Typer) -> None:
    app.command()(compare)


def compare(
    sources: Sources,
    x: XOption = None,
    y: YOption = None,
    rig: RigOption = None,
    units: UnitsOption = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A folder for a report, or one figure: a .png, .svg or .pdf file."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Overlay the loops and backbones of several tests, and tabulate their results."""
    from analysis.readers import sources_in
    from analysis.report import several

    paths = [path for source in sources for path in sources_in(source)]
    if not 2 <= len(paths) <= MOST_RECORDS:
        raise UserError(
            f"compare takes 2 to {MOST_RECORDS} runs or files, and was given {len(paths)}. "
            "`jointlab analyze` takes one, or a folder of any size."
        )
    records = [load_source(path, x, y, rig) for path in paths]
    with progress("Comparing"):
        named = dict(zip(several.distinct_names(paths), several.examine_alike(records, units), strict=True))
        if out is not None:
            from analysis.report import overlay, style

            if out.suffix.lower()[1:] in style.FORMATS:
                style.save(overlay.overlay(named), out)
            else:
                out = overlay.write_comparison(named, out)
    for name, findings in named.items():
        for note in findings.notes:
            remark(f"{name}: {note}")
    if out is not None:
        remark(f"Wrote {out}")
    if as_json:
        print_json([several.key_results(name, findings) for name, findings in named.items()])
    else:
        print_table(*several.comparison(named))
