"""Fit, transform and histograms beside the tree learners, which bin once to serve both."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
import torch

import rowbin

from . import histogram, learners
from .harness import Bench, Work, check, peer_may_fail
from .results import ROWBIN, Figure, Row, at_most, faster
from .workloads import ON_CPU, ON_GPU, Workload, normal, on_host

YOUNG_PEERS = ("bonsai", "falcata")
WARM_UP_ROWS = 5000


def ingest(bench: Bench, x: Any, **options: Any) -> rowbin.Bins:
    return rowbin.Binner.fit(x, device=bench.device, **options).transform(x, device=bench.device)


def check_bins(bench: Bench, x: Any, **options: Any) -> None:
    binner = rowbin.Binner.fit(x, device=bench.device, **options)
    rows = np.linspace(0, x.shape[0] - 1, 2000).astype(np.int64)
    bins = binner.transform(x, device=bench.device).take(rows).to("cpu")
    sample = on_host(x[rows])
    for feature in (0, x.shape[1] // 50, x.shape[1] - 1):
        column = sample[:, feature]
        column = column.toarray().ravel() if scipy.sparse.issparse(column) else column
        wanted = np.searchsorted(binner.edges(feature), column.astype(np.float64))
        check(np.array_equal(bins.lookup(feature), wanted), f"the bins of feature {feature}")


def time_ingest(bench: Bench, row: Row, x: Any, peers: list[str]) -> dict[str, Work]:
    """Fills in `row`, and returns each peer's way to grow a tree on what it binned."""
    check_bins(bench, x)
    row.figures[ROWBIN] = bench.time(lambda: ingest(bench, x))
    label = normal((x.shape[0],), "cpu").numpy()
    theirs = importlib.import_module("cupy").from_dlpack(x) if isinstance(x, torch.Tensor) else x
    growers: dict[str, Work] = {}

    def warm_up(peer: str) -> None:
        """Loads its code, since a call of over 2 s is timed only once."""
        learners.LEARNERS[peer](theirs[:WARM_UP_ROWS], label[:WARM_UP_ROWS], bench.device)

    def learn(peer: str) -> None:
        growers.pop(peer, None)
        grow_tree = learners.LEARNERS[peer](theirs, label, bench.device)
        if grow_tree:
            growers[peer] = grow_tree

    for peer in bench.peers(*peers):
        with peer_may_fail(row, peer):
            warm_up(peer)
            row.figures[peer] = bench.time(partial(learn, peer))
    return growers


def memory_held(bench: Bench, name: str, x: Any) -> Row:
    before = bench.settle_memory()
    bins = ingest(bench, x)
    held = bench.settle_memory() - before
    arrays = [bins.values, bins.row_ptr, bins.feature_offsets, bins.omitted_bins]
    exported = sum(np.prod(a.shape) * a.dtype.itemsize for a in arrays if a is not None)
    figures = {ROWBIN: Figure.of(held), "exported arrays": Figure.of(int(exported))}
    return Row(f"memory held, {name}", [at_most(1.05, "exported arrays")], "B", figures)


def on_gpu(bench: Bench, workload: Workload) -> Iterator[Row]:
    name, is_sparse = workload.name, workload.per_row > 0
    x = workload.make(bench.device)
    young = faster(1.5, *YOUNG_PEERS)
    if not is_sparse:
        row = Row(f"fit + transform from device memory, {name}", [faster(3, "XGBoost"), young])
        time_ingest(bench, row, x, ["XGBoost", *YOUNG_PEERS])
        yield row
        unsampled = bench.time(lambda: ingest(bench, x, sample_rows=None))
        yield Row(f"{row.work}, no sampling", figures={ROWBIN: unsampled})

    x = on_host(x)
    row = Row(
        f"fit + transform from host memory, {name}", [faster(20 if is_sparse else 4, "XGBoost")]
    )
    row.targets += [] if is_sparse else [young]
    growers = time_ingest(
        bench, row, x, ["XGBoost", "LightGBM", *(() if is_sparse else YOUNG_PEERS)]
    )
    yield row

    root, *others = histogram.run(bench, name, ingest(bench, x))
    root.targets.append(faster(1.5 if is_sparse else 3, "XGBoost", "LightGBM"))
    for peer in list(growers):
        with peer_may_fail(root, peer):
            root.figures[peer], root.notes[peer] = learners.root_histogram_kernel(growers.pop(peer))
    yield from (root, *others, memory_held(bench, name, x))


def on_cpu(bench: Bench, workload: Workload) -> Iterator[Row]:
    name, is_sparse = workload.name, workload.per_row > 0
    x = on_host(workload.make(bench.device))
    peers = ["XGBoost", "LightGBM"] + ([] if is_sparse else ["scikit-learn"])
    row = Row(f"fit + transform, {name}", [faster(4 if is_sparse else 5, *peers)])
    time_ingest(bench, row, x, peers)
    yield row

    peak = Row(f"peak memory of fit + transform, {name}", [at_most(1, *peers)] * is_sparse, "B")
    peak.figures[ROWBIN] = bench.peak_memory(lambda: ingest(bench, x))
    label = normal((x.shape[0],), "cpu").numpy()
    for peer in bench.peers(*peers):
        with peer_may_fail(peak, peer):
            peak.figures[peer] = bench.peak_memory(
                partial(learners.LEARNERS[peer], x, label, "cpu")
            )
    yield peak

    bins = ingest(bench, x)
    root, *others = histogram.run(bench, name, bins)
    values = histogram.gradients(x.shape[0], "cpu").numpy()
    if is_sparse:
        root.targets.append(faster(3, "SciPy"))
        ones = bins.to_scipy().astype(np.float64).T
        with_counts = np.column_stack([values, np.ones(len(values))])
        root.figures["SciPy"] = bench.time(lambda: ones @ with_counts)
    else:
        root.targets.append(faster(1.2, "scikit-learn"))
        for peer in bench.peers("scikit-learn"):
            root.figures[peer] = bench.time(learners.scikit_learn_histogram(x, values))
    yield from (root, *others)


def workloads(bench: Bench) -> list[Workload]:
    return [w.with_rows(bench.scaled(w.rows)) for w in (ON_GPU if bench.on_gpu else ON_CPU)]


def run(bench: Bench) -> Iterator[Row]:
    for workload in workloads(bench):
        yield from (on_gpu if bench.on_gpu else on_cpu)(bench, workload)
