"""National Instruments TDMS files."""

import struct
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsFile

from analysis.readers.block import Block, count, text_column
from analysis.readers.meaning import kind, split_heading, unit_in
from analysis.record import Column
from daq.errors import UserError


def read_tdms(path: Path) -> list[Block]:
    """The channels of a group that share a sample rate make one block, with the file's scaling applied."""
    try:
        with path.open("rb") as stream:
            file = TdmsFile.read(stream)
        groups: dict[tuple[str, float | None], list[Any]] = {}
        filled = [[channel for channel in group.channels() if len(channel)] for group in file.groups()]
        # Some programs give every channel a group of its own.
        apart = all(len(channels) <= 1 for channels in filled) and len({len(c) for cs in filled for c in cs}) == 1
        for channel in (channel for channels in filled for channel in channels):
            title = "" if apart else channel.group_name
            groups.setdefault((title, channel.properties.get("wf_increment")), []).append(channel)
        blocks = [_block(title, step, channels) for (title, step), channels in groups.items()]
    except (ValueError, KeyError, EOFError, IndexError, NotImplementedError, OverflowError, struct.error) as error:
        raise UserError(f"{path} cannot be read as TDMS ({error}). Copy or export it again.") from None
    notes = []
    if empty := [channel.name for group in file.groups() for channel in group.channels() if not len(channel)]:
        notes.append(f"Channels without samples: {', '.join(empty)}.")
    if file.file_status.incomplete_final_segment:
        notes.append("The file is cut short: its last segment is incomplete.")
    return [replace(block, notes=(*notes, *block.notes)) for block in blocks]


def _block(title: str, step: float | None, channels: list[Any]) -> Block:
    rows = max(map(len, channels))
    columns = [_column(channel, rows) for channel in channels]
    first = channels[0].properties
    if step and not any(kind(column) == "time" for column in columns):
        values = first.get("wf_start_offset", 0.0) + step * np.arange(rows)
        columns.append(Column(first.get("wf_xname") or "Time", unit_in(first.get("wf_xunit_string") or "s"), values))
    notes = [f"{c.name} has only {count(len(c), 'sample')} of {rows:,}." for c in channels if len(c) < rows]
    return Block(tuple(columns), title, notes=tuple(notes))


def _column(channel: Any, rows: int) -> Column:
    name, unit = split_heading(channel.name)
    unit = unit_in(str(channel.properties.get("unit_string", ""))) or unit
    data, missing = channel[:], rows - len(channel)
    if data.dtype.kind == "M":
        data, unit = (data - data[0]) / np.timedelta64(1, "s"), "s"
    if data.dtype.kind not in "fiub":
        return text_column(name, rows, lambda: [*map(str, data), *[""] * missing])
    # With no stated rate, a much shorter channel was probably sampled more slowly, and its rows would not match.
    slower = missing > rows // 10 and "wf_increment" not in channel.properties
    fault = f"it has {len(data):,} samples beside channels of {rows:,}. Export them at one rate" if slower else ""
    return Column(name, unit, np.pad(data.astype(float), (0, missing), constant_values=np.nan), fault)
