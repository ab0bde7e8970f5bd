"""The append-only journal of a running test. The control loop only queues; two threads write and sync."""

import os
import re
import shutil
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from daq.archive import folder, frames
from daq.archive.events import Event
from daq.archive.samples import Samples, join, pack
from daq.archive.setup import Setup
from daq.errors import UserError
from daq.system import FileLock, sync_folder

POLL = 0.01
SYNC_PERIOD = 1.0
FRAME_ROWS = 4096
"""Blocks that are waiting share a frame, up to about this many rows."""
RESERVE = 200e6

Write = Callable[[int, memoryview], int]
Sync = Callable[[int], None]


def check_space(archive: Path, setup: Setup, seconds: float) -> None:
    """Refuse to start unless the disk can take the journal and its finished copy for twice the planned time."""
    per_second = setup.rate * (len(setup.rig.channels) + 1) * 9 + 50 / setup.rig.control_period
    needed = 4 * seconds * per_second + RESERVE
    place = archive.absolute()
    free = shutil.disk_usage(next(p for p in (place, *place.parents) if p.exists())).free
    if free < needed:
        raise UserError(
            f"{archive}: {free / 1e6:,.0f} MB are free and this test may need {needed / 1e6:,.0f} MB. "
            "Free some space, choose another archive, or lower the logging rate."
        )


def _folder_name(setup: Setup) -> str:
    name = re.sub(r"[\W_]+", "-", setup.specimen.name if setup.specimen else setup.rig.name)[:40].strip("-")
    parts = setup.started[:19].replace(":", "").replace("T", "-"), name, "simulated" if setup.simulated else ""
    return "-".join(filter(None, parts))


class Journal:
    """Holds the run's lock while it is open. Nothing that is queued is ever dropped, whatever the disk does."""

    @classmethod
    def create(cls, archive: Path, setup: Setup, write: Write = os.write, sync: Sync = os.fsync) -> Self:
        """Begin a run in a new folder, which appears only once it can be opened."""
        draft = Path(archive, f".{uuid.uuid4().hex}{folder.PARTIAL}")
        draft.mkdir(parents=True)
        header = folder.to_json(setup.to_header())
        folder.write(draft / folder.SETUP, header)
        folder.write(draft / folder.JOURNAL, frames.encode(frames.SETUP, 0, header))
        name = _folder_name(setup)
        paths = (Path(archive, name if n == 1 else f"{name}-{n}") for n in count(1))
        while True:
            path = next(path for path in paths if not path.exists())
            try:
                draft.rename(path)
            except OSError:
                if not path.exists():
                    raise
            else:
                sync_folder(path.parent)
                return cls.reopen(path, write, sync)

    @classmethod
    def reopen(cls, path: Path, write: Write = os.write, sync: Sync = os.fsync) -> Self:
        """Carry on an interrupted run."""
        path = Path(path)
        if (path / folder.MANIFEST).exists() or not (path / folder.JOURNAL).exists():
            raise UserError(f"{path} is not an interrupted run, so nothing can be added to its samples.")
        channels = len(frames.header(path)["rig"]["channels"])
        lock = FileLock(path / folder.LOCK)
        if not lock.acquire():
            raise UserError(f"{path} is still running. Use `jointlab attach`.")
        return cls(path, lock, channels, write, sync)

    def __init__(self, path: Path, lock: FileLock, channels: int, write: Write, sync: Sync) -> None:
        self.path = path
        self._lock, self._channels, self._write, self._sync = lock, channels, write, sync
        self._number = max((f.number + 1 for f in frames.scan(path) if f.kind < frames.DAMAGE), default=1)
        self._file = (path / folder.JOURNAL).open("ab", buffering=0)
        self._queue: deque[tuple[float, Samples | bytes]] = deque()
        self._writing_since: float | None = None
        self._syncing_since: float | None = None
        self._errors: dict[str, str | None] = {"write": None, "sync": None}
        self._closing = threading.Event()
        self._threads = [threading.Thread(target=job, daemon=True) for job in (self._keep_writing, self._keep_syncing)]
        for thread in self._threads:
            thread.start()

    def append(
        self, times: NDArray[np.float64], raw: NDArray[np.float64], held: NDArray[np.bool_] | None = None
    ) -> None:
        """Queue samples, which the caller must not change afterwards."""
        if raw.shape != (self._channels, len(times)) or (held is not None and held.shape != raw.shape):
            raise ValueError(f"readings of shape {raw.shape} for {self._channels} channels at {len(times)} times")
        if len(times):
            self._queue.append((time.monotonic(), Samples(times, raw, held)))

    def log(self, event: Event) -> None:
        self._queue.append((time.monotonic(), folder.to_json(vars(event), None)))

    @property
    def backlog(self) -> float:
        """Seconds for which the disk has kept something waiting."""
        now = time.monotonic()
        return now - min(self._writing_since or now, self._syncing_since or now)

    @property
    def error(self) -> str | None:
        """Why the disk is refusing, for as long as it does."""
        return self._errors["write"] or self._errors["sync"]

    def flush(self, timeout: float = 30.0) -> bool:
        """Wait until everything queued has been written."""
        deadline = time.monotonic() + timeout
        while self._queue or self._writing_since is not None:
            if time.monotonic() > deadline:
                return False
            time.sleep(POLL / 4)
        return True

    def close(self, timeout: float = 30.0) -> bool:
        """Write everything and leave the run interrupted. If the disk will not take it, stay open and return False."""
        stopped = self._stop(timeout)
        if stopped:
            self._lock.release()
        return stopped

    def finish(self, status: Literal["complete", "stopped"]) -> None:
        """Turn the journal into a finished run. After a failure the journal stands, and this can be tried again."""
        from daq.archive.finishing import finish

        if not self._stop(30.0):
            raise UserError(f"{self.path}: samples are still waiting for the disk ({self.error or 'stalled'}).")
        try:
            finish(self.path, status)
        except OSError as error:
            raise UserError(
                f"{self.path} could not be finished ({error}). Its journal is whole, and opens as an interrupted run."
            ) from error
        self._lock.release()

    def _stop(self, timeout: float) -> bool:
        if not self.flush(timeout):
            return False
        self._closing.set()
        for thread in self._threads:
            thread.join(timeout)
        if any(thread.is_alive() for thread in self._threads):
            return False
        self._file.close()
        return True

    def _next_frame(self) -> bytes:
        item = self._queue.popleft()[1]
        self._number += 1
        if isinstance(item, bytes):
            return frames.encode(frames.EVENT, self._number - 1, item)
        parts, rows = [item], len(item.time)
        while rows < FRAME_ROWS and self._queue and isinstance(more := self._queue[0][1], Samples):
            self._queue.popleft()
            parts.append(more)
            rows += len(more.time)
        return frames.encode(frames.SAMPLES, self._number - 1, pack(join(parts, self._channels)))

    def _keep_writing(self) -> None:
        while not self._closing.wait(POLL):
            while self._queue:
                self._writing_since = self._queue[0][0]
                rest = memoryview(self._next_frame())
                while rest:
                    try:
                        rest = rest[self._write(self._file.fileno(), rest) :]
                        self._errors["write"] = None
                    except OSError as error:
                        self._errors["write"] = error.strerror or str(error)
                        time.sleep(10 * POLL)
            self._writing_since = None

    def _keep_syncing(self) -> None:
        last = False
        while not last:
            last = self._closing.wait(SYNC_PERIOD)
            self._syncing_since = time.monotonic()
            try:
                self._sync(self._file.fileno())
                self._errors["sync"] = None
            except OSError as error:
                self._errors["sync"] = error.strerror or str(error)
            self._syncing_since = None
