"""From a path to a record."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from analysis.record import Column, Record
from daq.errors import UserError


def read(path: str | Path) -> Record:
    """Every column of a file, with none chosen."""
    from pyarrow import csv

    table = csv.read_csv(path)
    columns = []
    for label, cells in zip(table.column_names, table.columns, strict=True):
        match = re.fullmatch(r"(.*?)\s*\((.*)\)", label)
        name, unit = match.groups() if match else (label, "")
        columns.append(Column(name, unit, np.array(cells.to_pylist(), dtype=float)))
    return Record(str(path), tuple(columns))


def load(
    source: str | Path,
    x: str | int | None = None,
    y: str | int | None = None,
    rig: str | Path | None = None,
    specimen: str | Path | None = None,
    need_y: bool = True,
) -> Record:
    """A record with its deformation (x) and action (y) chosen."""
    record = read(source)

    def index(key: str | int | None, default: int) -> int | None:
        if key is None:
            return default if default < len(record.columns) else None
        for number, column in enumerate(record.columns):
            if str(key) in (column.name, column.label):
                return number
        if str(key).isdecimal() and 1 <= int(key) <= len(record.columns):
            return int(key) - 1
        raise UserError(f"{source} has no column {key!r}. The columns are {record.listing()}.")

    return replace(record, x_index=index(x, 0), y_index=index(y, 1))
