"""rowbin alone: time and peak memory at a tenth of the rows and at all, and on awkward input."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import rowbin

from . import histogram
from .bins import check_bins, ingest, workloads
from .harness import Bench
from .results import ROWBIN, Row
from .workloads import on_host, skewed


def run(bench: Bench) -> Iterator[Row]:
    for workload in workloads(bench):
        for rows in (workload.rows // 10, workload.rows):
            x = on_host(workload.with_rows(rows).make(bench.device))
            name, work = f"{workload.name}, {rows:,} rows", partial(ingest, bench, x)
            check_bins(bench, x)
            yield Row(
                f"fit + transform from host memory, {name}", figures={ROWBIN: bench.time(work)}
            )
            yield Row(f"its peak memory, {name}", [], "B", {ROWBIN: bench.peak_memory(work)})
            yield next(histogram.run(bench, name, work()))


def run_awkward(bench: Bench) -> Iterator[Row]:
    """The first workload again, in less usual forms."""
    workload = workloads(bench)[0]
    x = workload.make(bench.device)
    for form, awkward in ("float64", x.double()), ("column-major", x.T.contiguous().T):
        check_bins(bench, awkward)
        timed = bench.time(partial(ingest, bench, awkward))
        yield Row(f"fit + transform, {workload.name}, {form}", figures={ROWBIN: timed})
    uneven = skewed(x)
    bins = rowbin.Binner.fit(uneven).transform(uneven, layout="dense")
    yield next(histogram.run(bench, f"{workload.name}, skewed", bins))
    yield from histogram.with_channels(bench, workload.name, ingest(bench, x))
