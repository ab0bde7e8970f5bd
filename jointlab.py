"""The `jointlab` command: registers the commands of both packages."""

import importlib
import pkgutil
import sys
from collections.abc import Sequence

import typer

import analysis.commands
import daq.commands
from daq.commands._output import remark, tolerate_any_terminal
from daq.errors import UserError


def main(args: Sequence[str] | None = None) -> None:
    tolerate_any_terminal()
    app = typer.Typer(
        help="Run, archive, analyse and model cyclic tests on steel joints.",
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        add_completion=False,
    )
    app.callback()(lambda: None)
    for package in (daq.commands, analysis.commands):
        for module in pkgutil.iter_modules(package.__path__):
            if not module.name.startswith("_"):
                importlib.import_module(f"{package.__name__}.{module.name}").register(app)
    try:
        app(args, prog_name="jointlab")
    except UserError as error:
        remark(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        remark(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
        sys.exit(2)


if __name__ == "__main__":
    main()
