"""CRAPPY on the engine's job: python -m benchmarks._crappy ROWS_PER_SECOND SECONDS FOLDER

One block makes 8-channel blocks of 20 ms, one checks them against a limit, and CRAPPY's recorder stores them.
"""

import sys
import time
from pathlib import Path

import crappy
import numpy as np


class Source(crappy.Block):
    def __init__(self, rate: int, seconds: float, folder: Path) -> None:
        super().__init__()
        self.freq, self.block, self.left, self.folder = 50, np.ones((rate // 50, 8)), round(50 * seconds), folder
        self.sent = 0

    def loop(self) -> None:
        if self.left > 0:
            self.send({"t(s)": time.perf_counter(), "stream": self.block * 1.5})
            self.sent += len(self.block)
            (self.folder / "sent").write_text(str(self.sent))
        elif self.left < -50:
            self.stop()
        self.left -= 1


class Limit(crappy.Block):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.freq, self.folder, self.delays = None, folder, []

    def loop(self) -> None:
        if (data := self.recv_data()) and data["stream"].max() > 1:
            self.delays.append(time.perf_counter() - data["t(s)"])

    def finish(self) -> None:
        np.save(self.folder / "delays.npy", self.delays)


if __name__ == "__main__":
    place = Path(sys.argv[3])
    source = Source(int(sys.argv[1]), float(sys.argv[2]), place)
    crappy.link(source, Limit(place))
    crappy.link(source, crappy.blocks.HDFRecorder(place / "record.h5", atom="float64"))
    crappy.start(log_level=None)
