"""fill_is_max beside memset and torch."""

from __future__ import annotations

from collections.abc import Iterator

import torch

import rowbin

from .harness import Bench, check
from .results import ROWBIN, Row, Target, at_most, faster


def compare(bench: Bench, work: str, out: torch.Tensor, target: Target) -> Row:
    index = out.numel() // 3
    place = tuple(int(i) for i in torch.unravel_index(torch.tensor(index), out.shape))
    one = out[tuple(slice(i, i + 1) for i in place)]
    rowbin.fill_is_max(out.fill_(7), index)
    check(one.item() == 1 and out.count_nonzero() == 1, work)

    as_many_bytes = out.new_empty(out.numel()).view(torch.uint8)
    row = Row(work, [target] if bench.on_gpu else [])
    row.figures[ROWBIN] = bench.time(lambda: rowbin.fill_is_max(out, index))
    row.figures["memset"] = bench.time(as_many_bytes.zero_)
    row.figures["torch"] = bench.time(lambda: (out.zero_(), one.fill_(1)))
    return row


def run(bench: Bench) -> Iterator[Row]:
    rows = bench.scaled(2**18 if bench.on_gpu else 2**16)
    for name in ("float32", "uint8"):
        wide = torch.empty((rows, 2048), dtype=getattr(torch, name), device=bench.device)
        compact = wide.view(-1)[: rows * 1024].view(rows, 32, 32)
        for layout, out, target in (
            ("contiguous", compact, at_most(1.05, "memset")),
            ("permuted", compact.permute(2, 0, 1), at_most(1.05, "memset")),
            ("rows inside rows", wide[:, 3:1027], faster(1.5, "torch")),
            ("every second element", wide.view(-1)[::2], at_most(1, "torch")),
        ):
            yield compare(bench, f"fill {name}, {layout}", out, target)
