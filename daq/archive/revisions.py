"""What is added to a run after the test. Each revision is a new file; nothing that stands is rewritten."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from daq.archive import folder
from daq.archive.corrections import corrected
from daq.archive.events import timestamp
from daq.archive.run import Run
from daq.archive.setup import Setup
from daq.errors import UserError
from daq.kinematics import Kinematics
from daq.system import FileLock

MAX_TEXT = 100_000
MAX_PHOTO_BYTES = 200_000_000
PHOTO_TYPES = (".jpg", ".jpeg", ".png", ".webp", ".gif")


def _add(path: str | Path, kind: str, text: str, fields: Callable[[Run, str], dict[str, Any]]) -> None:
    """`fields` is given the run and the revision's number, under the run's lock."""
    if len(text) > MAX_TEXT:
        raise UserError(f"The text has {len(text):,} characters, and {MAX_TEXT:,} is the most that a run takes.")
    if not text.strip() and kind not in ("photo", "tags"):
        raise UserError("A correction needs a reason." if kind == "correction" else "The text is empty.")
    place = Run.open(path).path
    lock = FileLock(place / folder.LOCK)
    if not lock.acquire(patience=1.0):
        raise UserError(f"{place} is running. Add timed notes from its screen, and anything else once it has ended.")
    try:
        (place / folder.REVISIONS).mkdir(exist_ok=True)
        taken = [int(file.name[:5]) for file in (place / folder.REVISIONS).glob("[0-9]" * 5 + ".json")]
        number = f"{max(taken, default=0) + 1:05d}"
        revision = {"format": folder.FORMAT, "kind": kind, "at": timestamp(), "text": text.strip()}
        revision |= fields(Run.open(place), number)
        names = [f"{folder.REVISIONS}/{number}.json", *([str(revision["file"])] if "file" in revision else [])]
        folder.write(place / names[0], folder.to_json(revision))
        folder.add_checksums(place, {name: folder.digest(place / name) for name in names})
    finally:
        lock.release()


def add_note(path: str | Path, text: str, time: float | None = None) -> None:
    """With a time in the run's seconds, the note shows on the plots."""

    def fields(run: Run, number: str) -> dict[str, Any]:
        if time is not None and not 0 <= time <= run.end_time:
            raise UserError(f"{run.path} lasts {run.end_time:.1f} s, so a note cannot be placed at {time:g} s.")
        return {"time": time}

    _add(path, "note", text, fields)


def set_failure_mode(path: str | Path, text: str) -> None:
    _add(path, "failure_mode", text, lambda run, number: {})


def add_tags(path: str | Path, tags: Iterable[str]) -> None:
    words = [tag.strip() for tag in tags if tag.strip()]
    if not words:
        raise UserError("The tag is empty.")
    _add(path, "tags", ", ".join(words), lambda run, number: {"tags": words})


def add_photo(path: str | Path, file: str | Path, caption: str = "") -> None:
    """Copy a picture into the run."""
    file = Path(file)
    if not file.is_file() or file.suffix.lower() not in PHOTO_TYPES or file.stat().st_size > MAX_PHOTO_BYTES:
        raise UserError(f"{file}: give a picture ({', '.join(PHOTO_TYPES)}) of up to {MAX_PHOTO_BYTES // 10**6} MB.")

    def fields(run: Run, number: str) -> dict[str, Any]:
        stem = re.sub(r"[^A-Za-z0-9]+", "-", file.stem)[:60]
        name = f"{folder.PHOTOS}/{number}-{stem}{file.suffix.lower()}"
        (run.path / folder.PHOTOS).mkdir(exist_ok=True)
        folder.write(run.path / name, file.read_bytes())
        return {"file": name}

    _add(path, "photo", caption, fields)


def correct(path: str | Path, key: str, value: str, reason: str) -> None:
    """Correct a calibration, a sign or a length. The readings stay as they were logged."""

    def fields(run: Run, number: str) -> dict[str, Any]:
        written = int(value) if re.fullmatch(r"\s*[+-]?\d+\s*", value) else value.strip()
        header, was = corrected(run.header, key, written)
        setup = Setup.from_header(header, f"{run.path} with {key} = {value}")
        Kinematics(setup.rig, setup.specimen)
        for old, new in zip(run.rig.channels, setup.rig.channels, strict=True):
            if old.calibration.raw_unit != new.calibration.raw_unit:
                raise UserError(f"{old.name} was logged in {old.calibration.raw_unit}; give its reading in that unit.")
        return {"key": key, "value": written, "was": was}

    _add(path, "correction", reason, fields)
