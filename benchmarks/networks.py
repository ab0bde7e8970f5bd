"""Accuracy, stability and training time of the networks.

python -m benchmarks networks              nn and nann
python -m benchmarks.networks MODEL...     any models that need no joint file, beside the baselines
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.models.base import Array, Model, Training
from analysis.models.fitting import train
from analysis.models.nn_law import BOUND
from analysis.models.prediction import predict
from analysis.record import Record
from benchmarks import SHARED

BENCH = SHARED / "bench"
TARGETS = {"joints": 3.5, "other": 7.0}
NETWORKS = ("nn", "nann")


def earthquake(reach: float, seed: int) -> Array:
    """Sixty irregular cycles that wander off centre, within the trained range."""
    rng, t = np.random.default_rng(seed), np.linspace(0, 60, 6000)
    waves = sum(np.sin(2 * np.pi * f * t + rng.uniform(0, 7)) for f in (0.03, *rng.uniform(0.6, 1.4, 6)))
    history = waves * t * np.exp(-t / 15)
    return reach * history / np.abs(history).max()


def highest(model: Model) -> float:
    """The largest moment on three irregular histories, over the trained peak."""
    reach = min(-model.basis.x_min, model.basis.x_max)
    return max(np.abs(model.predict(earthquake(reach, seed))).max() for seed in range(3)) / model.basis.y_peak


def score(name: str, model: str, training: Training) -> dict[str, float]:
    """As the benchmark's own script: the held-out cycles are blanked, and the prediction is given x alone."""
    table = pd.read_csv(BENCH / "records" / f"{name}.csv")
    held = table["held_out"].to_numpy() == 1
    record = Record.of(table["x"], table["y"].mask(held))
    start = time.process_time()
    fitted = train([record], model, training)
    seconds = time.process_time() - start
    miss = 100 * (predict(fitted, record.x).y.values - table["y"].to_numpy()) / table["y"].abs().max()
    rmse = {"held out": np.sqrt(np.mean(miss[held] ** 2)), "training": np.sqrt(np.mean(miss[~held] ** 2))}
    return rmse | {"highest / peak": highest(fitted), "cpu s": seconds}


def accuracy(model: str, baselines: pd.DataFrame, training: Training) -> pd.Series:
    table = pd.DataFrame({name: score(name, model, training) for name in baselines.index}).T
    print(f"\n{model}: free-running RMSE, % of peak\n{table.round(2).to_string()}")
    if model in NETWORKS:
        for group, mean in means(table["held out"], baselines).items():
            print(f"{group}: {mean:.2f} % (target {TARGETS[group]} %)")
        print(
            f"worst record: {table['held out'].max():.1f} %; largest moment on irregular histories: "
            f"{table['highest / peak'].max():.2f} of the peak (target: no divergence; the bound is {BOUND})",
            flush=True,
        )
    return table["held out"]


def means(errors: pd.Series | pd.DataFrame, baselines: pd.DataFrame) -> pd.Series | pd.DataFrame:
    return np.exp(np.log(errors).groupby(baselines["group"]).mean())


def command_time() -> None:
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["train", BENCH / "records" / "BFP07.csv", "--x", "x", "--y", "y", "--model", "nn"]
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "jointlab", *arguments, "--out", Path(folder, "model")],
            check=True,
            capture_output=True,
        )
    print(
        f"`jointlab train --model nn`, 2,500 points, whole command: {time.perf_counter() - start:.1f} s (target 10 s)"
    )


def main(models: Sequence[str] = NETWORKS) -> None:
    if not BENCH.is_dir():
        print(f"Skipped: the benchmark records are not in {BENCH}.")
        return
    if "nn" in models:
        command_time()
    baselines = pd.read_csv(BENCH / "baselines.csv", index_col="record")
    errors = baselines[["opensees", "paper_nn"]].assign(**{m: accuracy(m, baselines, Training()) for m in models})
    summary = means(errors, baselines).T.assign(worst=errors.max())
    print(f"\nHeld-out RMSE, % of peak: geometric means, and the worst record\n{summary.round(2).to_string()}")


if __name__ == "__main__":
    main(sys.argv[1:] or NETWORKS)
