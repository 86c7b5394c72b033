"""is_max beside a copy and the best that NumPy, torch and JAX can do."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

import rowbin

from .harness import Bench, Work, check, peer_may_fail
from .results import ROWBIN, Row, Target, at_most
from .workloads import normal

GPU_SHAPES = (
    ((2**28,), 0),
    ((2**18, 1024), 0),
    ((2**18, 1024), 1),
    ((2**25, 8), 1),
    ((2048, 131072), 1),
    ((64, 21, 448, 448), 1),
)
CPU_SHAPES = (
    ((65536, 1024), 0),
    ((65536, 1024), 1),
    *(((2**26 // classes, classes), 1) for classes in (3, 8, 10)),
    ((2**26,), 0),
)


def with_torch(x: torch.Tensor, axis: int, out: torch.Tensor) -> Work:
    if x.is_cuda:
        return lambda: out.zero_().scatter_(axis, x.argmax(axis, keepdim=True), 1)
    # On the CPU, max with indices is torch's quicker way to the same answer.
    return lambda: out.zero_().scatter_(axis, x.max(axis, keepdim=True).indices, 1)


def with_compiled_torch(x: torch.Tensor, axis: int, out: torch.Tensor) -> Work:
    def mask(x: torch.Tensor) -> torch.Tensor:
        places = torch.arange(x.shape[axis], device=x.device).view(-1, *[1] * (x.ndim - axis - 1))
        return (places == x.argmax(axis, keepdim=True)).to(x.dtype)

    torch.compiler.reset()
    compiled = torch.compile(mask, fullgraph=True, dynamic=False)
    return lambda: compiled(x)


def with_numpy(x: torch.Tensor, axis: int, out: torch.Tensor) -> Work:
    values, mask = x.numpy(), out.numpy()

    def work() -> Any:
        mask.fill(0)
        np.put_along_axis(mask, values.argmax(axis, keepdims=True), 1, axis)
        return mask

    return work


def with_jax(x: torch.Tensor, axis: int, out: torch.Tensor) -> Work:
    import jax

    def mask(x: Any, spent: Any) -> Any:
        return jax.nn.one_hot(x.argmax(axis), x.shape[axis], dtype=x.dtype, axis=axis)

    # Donating the last result is how JAX reuses an output.
    compiled = jax.jit(mask, donate_argnums=1, keep_unused=True)
    values = jax.numpy.from_dlpack(x)
    last = jax.numpy.zeros_like(values)

    def work() -> Any:
        nonlocal last
        last = compiled(values, last)
        return last

    return work


PEERS: dict[str, Callable[[torch.Tensor, int, torch.Tensor], Work]] = {
    "NumPy": with_numpy,
    "torch": with_torch,
    "torch.compile": with_compiled_torch,
    "JAX": with_jax,
}


def compare(
    bench: Bench, work: str, x: torch.Tensor, axis: int, peers: Sequence[str], *targets: Target
) -> Row:
    wanted = torch.zeros_like(x).scatter_(axis, x.argmax(axis, keepdim=True), 1)
    out = torch.full_like(x, 7)
    check(torch.equal(rowbin.is_max(x, axis, out=out), wanted), work)

    row = Row(work, list(targets))
    row.figures[ROWBIN] = bench.time(lambda: rowbin.is_max(x, axis, out=out))
    row.figures["copy"] = bench.time(lambda: out.copy_(wanted))
    for peer in bench.peers(*peers):
        with peer_may_fail(row, peer):
            theirs = PEERS[peer](x, axis, out)
            check(torch.equal(torch.from_dlpack(theirs()), wanted), peer)
            row.figures[peer] = bench.time(theirs)
    return row


def small_call(bench: Bench) -> Row:
    x = normal((32, 10), bench.device)

    def three_calls() -> torch.Tensor:
        return torch.zeros_like(x).scatter_(1, x.argmax(1, keepdim=True), 1)

    check(torch.equal(rowbin.is_max(x, 1), three_calls()), "is-max of [32, 10]")
    row = Row("is-max [32, 10], per Python call", [at_most(1, "torch")])
    row.figures[ROWBIN], row.figures["torch"] = bench.time_in_turns(
        lambda: rowbin.is_max(x, 1), three_calls
    )
    return row


def run(bench: Bench) -> Iterator[Row]:
    if bench.on_gpu:
        shapes: Sequence[tuple[tuple[int, ...], int]] = GPU_SHAPES
        dtypes, peers = ["float32", "bfloat16"], ["torch", "torch.compile", "JAX"]
        targets = [at_most(1.10, "copy")]
    else:
        shapes, dtypes, peers = CPU_SHAPES, ["float32"], ["NumPy", "torch", "JAX"]
        targets = [at_most(1.3, "copy"), at_most(1, *peers)]
    for dtype in dtypes:
        for (first, *rest), axis in shapes:
            shape = [bench.scaled(first), *rest]
            x = normal(tuple(shape), bench.device).to(getattr(torch, dtype))
            yield compare(bench, f"is-max {dtype} {shape}, axis {axis}", x, axis, peers, *targets)


def run_small(bench: Bench) -> Iterator[Row]:
    yield small_call(bench)


def run_awkward(bench: Bench) -> Iterator[Row]:
    """Shapes with no target, to show that nothing is tuned to the ones that have one."""
    pool = normal((bench.scaled(2**28 if bench.on_gpu else 2**26),), bench.device)

    def rows_of(length: int, skip: int = 0) -> torch.Tensor:
        count = (len(pool) - skip) // length
        return pool[skip : skip + count * length].view(count, length)

    for work, x, axis in (
        ("5 classes", rows_of(5), 1),
        ("21 classes", rows_of(21), 1),
        ("rows of 1001", rows_of(1001), 1),
        ("rows of 1001, axis 0", rows_of(1001), 0),
        ("rows of 3, axis 0", rows_of(3), 0),
        ("rows of 1024, unaligned", rows_of(1024, skip=1), 1),
        ("rows of 1024, column-major", rows_of(1024).T, 1),
        ("rows of 1024, float64", rows_of(2048)[:, :1024].double(), 1),
    ):
        yield compare(bench, f"is-max, {work}", x, axis, ["torch"])
