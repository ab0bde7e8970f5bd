"""Options that the `scf` commands share."""

from pathlib import Path
from typing import Annotated

import typer

Alpha = Annotated[float, typer.Option(help="2L/D: the chord's length over its radius.")]
Beta = Annotated[float, typer.Option(help="d/D: the brace's diameter over the chord's.")]
Gamma = Annotated[float, typer.Option(help="D/2T: the chord's radius over its wall.")]
Tau = Annotated[float, typer.Option(help="t/T: the brace's wall over the chord's.")]
Theta = Annotated[float, typer.Option(help="The angle between brace and chord, in degrees.")]
Plot = Annotated[Path | None, typer.Option(metavar="FIGURE", help="Draw the distribution: a .png, .svg or .pdf file.")]
