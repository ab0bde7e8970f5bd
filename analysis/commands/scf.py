"""`jointlab scf`: stress concentration in tubular Y-joints. Its commands are in the modules `_scf_*`."""

import typer

from analysis.commands._scf_fe import solve, sweep


def register(app: typer.Typer) -> None:
    scf = typer.Typer(help="Stress concentration and fatigue of hollow and concrete-filled tubular Y-joints.")
    for command in (solve, sweep):
        scf.command()(command)
    app.add_typer(scf, name="scf")
