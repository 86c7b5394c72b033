"""An Arrow table to bins, beside the same numbers as a NumPy matrix."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from .bins import ingest
from .harness import Bench, check, peer_may_fail
from .results import MATRIX, ROWBIN, Row, at_most
from .workloads import normal

FEATURES = 28


def lightgbm_dataset(table: Any) -> object:
    lightgbm = importlib.import_module("lightgbm")
    return lightgbm.Dataset(table, params={"verbose": -1}).construct()


def run(bench: Bench) -> Iterator[Row]:
    pyarrow = importlib.import_module("pyarrow")
    rows = bench.scaled(10_500_000 if bench.on_gpu else 1_000_000)
    for dtype in (np.float32, np.float64):
        x = normal((rows, FEATURES), "cpu").numpy().astype(dtype)
        table = pyarrow.table({f"f{f}": x[:, f] for f in range(FEATURES)})
        ours, theirs = (ingest(bench, each).values.numpy() for each in (table, x))
        check(np.array_equal(ours, theirs), "the table's bins")
        name = f"an Arrow table, {rows:,} x {FEATURES} {x.dtype}"
        row = Row(f"fit + transform of {name}", [at_most(1.25, MATRIX)])
        row.figures[ROWBIN], row.figures[MATRIX] = bench.time_in_turns(
            partial(ingest, bench, table), partial(ingest, bench, x)
        )
        yield row
        if not bench.on_gpu:
            peak = Row(f"peak memory for {name}", [at_most(1, "LightGBM")], "B")
            peak.figures[ROWBIN] = bench.peak_memory(partial(ingest, bench, table))
            for peer in bench.peers("LightGBM"):
                with peer_may_fail(peak, peer):
                    peak.figures[peer] = bench.peak_memory(partial(lightgbm_dataset, table))
            yield peak
