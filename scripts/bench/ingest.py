"""Fit + transform beside the bus, with no sampling, and on values that mostly share a bin."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch

from . import learners
from .bins import WARM_UP_ROWS, check_bins, ingest, workloads
from .harness import Bench, peer_may_fail
from .results import NORMAL_VALUES, PINNED_UPLOAD, ROWBIN, Row, at_most, faster
from .workloads import normal, on_host, skewed


def beside_the_bus(bench: Bench, name: str, x: torch.Tensor) -> Row:
    pageable = on_host(x)
    pinned, target = torch.from_numpy(pageable).pin_memory(), torch.empty_like(x)
    check_bins(bench, pageable)
    row = Row(f"fit + transform from pageable memory, {name}", [at_most(1.25, PINNED_UPLOAD)])
    row.figures[ROWBIN] = bench.time(partial(ingest, bench, pageable))
    row.figures[PINNED_UPLOAD] = bench.time(partial(target.copy_, pinned))
    return row


def unsampled(bench: Bench, name: str, x: Any, peers: list[str]) -> Row:
    row = Row(f"fit + transform from host memory, {name}, no sampling")
    row.targets += [faster(2, *peers)] if peers else []
    check_bins(bench, x, sample_rows=None)
    row.figures[ROWBIN] = bench.time(partial(ingest, bench, x, sample_rows=None))
    label = normal((x.shape[0],), "cpu").numpy()
    for peer in bench.peers(*peers):
        with peer_may_fail(row, peer):
            learn = learners.LEARNERS[peer]
            learn(x[:WARM_UP_ROWS], label[:WARM_UP_ROWS], bench.device)
            row.figures[peer] = bench.time(partial(learn, x, label, bench.device))
    return row


def beside_normal_values(bench: Bench, name: str, x: Any, uneven: Any) -> Row:
    check_bins(bench, uneven)
    row = Row(f"fit + transform {name}, skewed", [at_most(1.5, NORMAL_VALUES)] * bench.on_gpu)
    row.figures[ROWBIN] = bench.time(partial(ingest, bench, uneven))
    row.figures[NORMAL_VALUES] = bench.time(partial(ingest, bench, x))
    return row


def run(bench: Bench) -> Iterator[Row]:
    first, *others = workloads(bench)
    name, x = first.name, first.make(bench.device)
    if bench.on_gpu:
        yield beside_the_bus(bench, name, x)
        yield beside_normal_values(bench, f"from device memory, {name}", x, skewed(x))
    yield beside_normal_values(bench, f"from host memory, {name}", on_host(x), on_host(skewed(x)))
    yield unsampled(bench, name, on_host(x), ["XGBoost"] * bench.on_gpu)
    for workload in others:
        yield unsampled(bench, workload.name, on_host(workload.make(bench.device)), [])
