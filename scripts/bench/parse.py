"""Reading LibSVM text. rowbin's time is the one that its command reports for the read alone."""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from .harness import Bench, check, peer_may_fail
from .results import ROWBIN, Figure, Row, faster

DISTINCT_ROWS, FEATURES, PER_ROW = 2000, 5000, 75


def write_file(path: Path, size: int) -> int:
    """Returns the number of rows."""
    random = np.random.default_rng(0)
    block = ""
    for _ in range(DISTINCT_ROWS):
        columns = np.sort(random.choice(FEATURES, PER_ROW, replace=False))
        entries = (f"{column}:{random.normal():.6f}" for column in columns)
        block += f"{random.integers(2)} {' '.join(entries)}\n"
    repeats = max(1, round(size / len(block)))
    path.write_text(block * repeats)
    return repeats * DISTINCT_ROWS


def read_with_rowbin(path: Path, rows: int) -> float:
    command = [sys.executable, "-m", "rowbin", "stage", str(path), "--json", "--backend", "cpu"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    report = json.loads(done.stdout)
    check((report["rows"], report["features"]) == (rows, FEATURES), "the file's shape")
    return float(re.findall(r"[Rr]ead .*? in ([0-9.]+) ms", done.stderr)[0]) / 1e3


def read_with_xgboost(path: Path) -> object:
    import xgboost

    return xgboost.DMatrix(f"{path}?format=libsvm", silent=True)


def read_with_scikit_learn(path: Path) -> object:
    from sklearn.datasets import load_svmlight_file

    return load_svmlight_file(path)


def run(bench: Bench) -> Iterator[Row]:
    if bench.on_gpu:
        return
    readers = {"XGBoost": read_with_xgboost, "scikit-learn": read_with_scikit_learn}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.svm")
        rows = write_file(path, bench.scaled(100_000_000))
        row = Row(f"parse {path.stat().st_size / 1e6:.0f} MB of LibSVM", [faster(1.5, "XGBoost")])
        times = [read_with_rowbin(path, rows) for _ in range(5)]
        row.figures[ROWBIN] = Figure.of(*times)
        for peer in bench.peers(*readers):
            with peer_may_fail(row, peer):
                row.figures[peer] = bench.time(partial(readers[peer], path))
    yield row
