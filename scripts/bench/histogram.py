"""Histograms over one set of bins, for each way to choose rows."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import torch

import rowbin

from .harness import Bench, Work, check
from .results import ROWBIN, TWO_CHANNELS, Figure, Row, at_most
from .workloads import normal, seeded

NODES = 64


def gradients(rows: int, device: str) -> torch.Tensor:
    return normal((rows, 2), device)


def check_sums(bins: rowbin.Bins, values: torch.Tensor, nodes: torch.Tensor, out: Any) -> None:
    """Holds a few features' sums against the rounding rule, bit for bit."""
    bits = min(30, 53 - math.ceil(math.log2(len(values))))
    bounds = values.abs().amax(0).tolist()
    quantum = values.new_tensor([2.0 ** (math.ceil(math.log2(bound)) - bits) for bound in bounds])
    rounded = (values.double() / quantum).round() * quantum
    offsets = bins.feature_offsets.numpy()
    rows = torch.arange(len(values), device=values.device)
    for feature in (0, bins.shape[1] // 50, bins.shape[1] - 1):
        got = out[:, offsets[feature] : offsets[feature + 1], :2]
        cells = nodes * got.shape[1] + bins.lookup(feature, rows)
        wanted = got.new_zeros(got.shape).view(-1, 2).index_add_(0, cells, rounded)
        check(torch.equal(got, wanted.view(got.shape)), f"the histogram of feature {feature}")


def run(bench: Bench, name: str, bins: rowbin.Bins) -> Iterator[Row]:
    """The first row is the root's, with `bound` given. As in the peers, the CPU also counts."""
    values = gradients(bins.shape[0], bench.device)
    bound = values.abs().amax(0)
    ids = torch.randint(NODES, (len(values),), device=bench.device, generator=seeded(bench.device))
    offsets = torch.cat([ids.new_zeros(1), ids.bincount(minlength=NODES).cumsum(0)])
    listed = {"rows": ids.argsort(stable=True).int(), "node_offsets": offsets}
    root = torch.zeros_like(ids)

    def checked(nodes: torch.Tensor, options: dict[str, Any]) -> Work:
        out = bins.histogram(values, counts=not bench.on_gpu, **options)
        check_sums(bins, values, nodes, out)
        return lambda: bins.histogram(values, counts=not bench.on_gpu, out=out, **options)

    for work, nodes, options in (
        ("root histogram", root, {"bound": bound}),
        ("root histogram without bound", root, {}),
        (f"{NODES} histograms by row lists", ids, {"bound": bound, **listed}),
        (
            f"{NODES} histograms by node ids",
            ids,
            {"bound": bound, "node_ids": ids.int(), "nodes": NODES},
        ),
    ):
        yield Row(f"{work}, {name}", figures={ROWBIN: bench.time(checked(nodes, options))})


def with_channels(bench: Bench, name: str, bins: rowbin.Bins) -> Iterator[Row]:
    """Beside the time of two channels, multiplied up to as many."""

    def timed(channels: int) -> Figure:
        values = normal((bins.shape[0], channels), bench.device)
        bound, root = values.abs().amax(0), values.new_zeros(len(values), dtype=torch.int64)
        out = bins.histogram(values, bound=bound)
        check_sums(bins, values[:, -2:], root, out[..., -2:])
        return bench.time(lambda: bins.histogram(values, bound=bound, out=out))

    pair = timed(2).median
    for channels in 16, 64:
        row = Row(f"root histogram of {channels} channels, {name}")
        row.targets += [at_most(1, TWO_CHANNELS)] * bench.on_gpu
        row.figures = {ROWBIN: timed(channels), TWO_CHANNELS: Figure.of(pair * channels / 2)}
        yield row
