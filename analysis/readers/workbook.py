"""Excel and OpenDocument workbooks. A formula gives the value that was saved with it."""

from datetime import timedelta
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from analysis.readers.block import Block
from analysis.readers.cells import Cell
from analysis.readers.stretches import Stretch, add_row
from analysis.readers.tables import Layout, find_tables
from daq.errors import UserError


def read_workbook(path: Path) -> list[Block]:
    """The tables on every sheet."""
    blocks = []
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            for sheet in book.sheets_metadata:
                if sheet.typ == SheetTypeEnum.WorkSheet:
                    stretches: list[Stretch] = []
                    cells = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
                    for line, row in enumerate(cells.to_python(skip_empty_area=False), 1):
                        add_row(stretches, line, list(map(_cell, row)))
                    blocks += find_tables(stretches, Layout(str(path), sheet.name))
    except CalamineError as error:
        raise UserError(
            f"{path} cannot be read as a workbook ({error}). Save it again as .xlsx, without a password."
        ) from None
    return blocks


def _cell(value: object) -> Cell:
    if isinstance(value, timedelta):
        return f"{value.total_seconds()} s"
    return float(value) if isinstance(value, int | float) and not isinstance(value, bool) else str(value).strip()
