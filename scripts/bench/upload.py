"""Setting a field from pageable memory, beside the plain copy that LightGBM uses."""

from __future__ import annotations

from collections.abc import Iterator

import torch

import rowbin

from .harness import Bench, check
from .results import ROWBIN, Row, faster
from .workloads import normal


def run(bench: Bench) -> Iterator[Row]:
    field = normal((bench.scaled(2**28 if bench.on_gpu else 2**26),), bench.device)
    label = field.cpu().numpy().copy()
    metadata = rowbin.Metadata(len(label), label=label, device=bench.device)
    check(torch.equal(torch.from_dlpack(metadata.label), field), "the stored label")

    plain = "cudaMemcpy" if bench.on_gpu else "copy"
    row = Row(
        f"set a validated field of {label.nbytes >> 20} MiB from pageable memory",
        [faster(4, plain)] if bench.on_gpu else [],
    )
    row.figures[ROWBIN] = bench.time(lambda: metadata.set_label(label))
    row.figures[plain] = bench.time(lambda: field.copy_(torch.from_numpy(label)))
    yield row
