"""One tree of each less usual kind, to show that nothing is tuned to the rows with a target."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch

import rowbin

from .bins import workloads
from .boosters import L2, LEAST_HESSIAN
from .harness import Bench, check
from .results import ROWBIN, Row
from .tasks import classification
from .workloads import normal, on_host

OPTIONS: dict[str, Any] = {
    "num_leaves": 256,
    "max_depth": 8,
    "lambda_l2": L2,
    "min_data_in_leaf": 0,
    "min_sum_hessian_in_leaf": LEAST_HESSIAN,
}


@dataclass(frozen=True)
class Kind:
    x: torch.Tensor
    gradients: torch.Tensor
    rows: torch.Tensor | None = None
    fit_options: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)


def kinds(bench: Bench) -> Iterator[tuple[str, Kind]]:
    first = workloads(bench)[0]
    task = classification(first.with_rows(first.rows // 5), bench.device)
    x, label = (torch.as_tensor(array, device=bench.device) for array in (task.x, task.label))
    plain = Kind(x, 0.5 - label)
    yield f"depth 8, {len(x):,} x {x.shape[1]}", plain

    yield "with NaN", replace(plain, x=x.masked_fill(x.roll(1, 0) > 1.3, torch.nan))
    coded, every_fourth = x.clone(), range(0, x.shape[1], 4)
    coded[:, ::4] = (30 * x[:, ::4].abs()).floor()
    yield "with categories", replace(plain, x=coded, fit_options={"categorical": every_fourth})
    yield "half of the rows", replace(plain, rows=(x[:, -1] > 0).nonzero()[:, 0].int())
    yield "1,023 bins", replace(plain, fit_options={"max_bin": 1023})
    noise = normal((len(x), 10), bench.device)
    yield "10 outputs", replace(plain, gradients=plain.gradients[:, None] + noise)
    yield "depth 20", replace(plain, options={"max_depth": 20})
    tail = plain.gradients * (2 * x[:, 0]).exp()
    yield "very uneven", replace(plain, gradients=tail, options={"max_depth": None})
    rows = x.numel() // 2000
    wide = torch.cat([x[:rows], normal((rows, 2000 - x.shape[1]), bench.device)], 1)
    yield f"{rows:,} x 2,000", Kind(wide, plain.gradients[:rows])


def measure(bench: Bench, name: str, kind: Kind) -> Row:
    binner = rowbin.Binner.fit(kind.x, **kind.fit_options)
    bins, grower = binner.transform(kind.x), rowbin.Grower(binner, **OPTIONS | kind.options)
    hessians = kind.gradients.new_full((len(kind.x),), 0.25)

    def grow() -> tuple[rowbin.Tree, Any]:
        return grower.grow(bins, kind.gradients, hessians, rows=kind.rows, unchecked=bench.on_gpu)

    tree, leaves = grow()
    check(leaves.any() and torch.equal(leaves, bins.leaves(tree)), name)
    if bench.on_gpu:
        given = on_host(kind.gradients), on_host(hessians)
        twin, _ = grower.grow(bins.to("cpu"), *given, rows=on_host(kind.rows))
        check(all(map(np.array_equal, map(on_host, tree), twin)), f"{name}, beside the CPU build")
    return Row(f"one tree, {name}", figures={ROWBIN: bench.time(grow)})


def run(bench: Bench) -> Iterator[Row]:
    return (measure(bench, name, kind) for name, kind in kinds(bench))
