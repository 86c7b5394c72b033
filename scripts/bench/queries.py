"""is_max per query, beside segmented reductions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch

import rowbin

from .harness import Bench, Work, check, peer_may_fail
from .results import ROWBIN, Row, Target, at_most
from .workloads import normal, query_sizes


def with_torch(x: torch.Tensor, offsets: torch.Tensor, ids: torch.Tensor) -> Work:
    out, places = torch.empty_like(x), torch.arange(len(x), device=x.device)

    def work() -> torch.Tensor:
        best = torch.segment_reduce(x, "max", offsets=offsets, unsafe=True)
        tied = places.where(x == best[ids], len(x))
        first = places.new_full(best.shape, len(x)).scatter_reduce_(0, ids, tied, "amin")
        return out.zero_().index_fill_(0, first, 1)

    return work


def with_jax(x: torch.Tensor, offsets: torch.Tensor, ids: torch.Tensor) -> Work:
    import jax
    import jax.numpy as jnp

    def mask(x: Any, ids: Any) -> Any:
        segments: dict[str, Any] = {"num_segments": len(offsets) - 1, "indices_are_sorted": True}
        tied = jnp.where(
            x == jax.ops.segment_max(x, ids, **segments)[ids], jnp.arange(len(x)), len(x)
        )
        return jnp.zeros_like(x).at[jax.ops.segment_min(tied, ids, **segments)].set(1)

    compiled = jax.jit(mask)
    arguments = jnp.from_dlpack(x), jnp.from_dlpack(ids.int())
    return lambda: compiled(*arguments)


def compare(
    bench: Bench, work: str, sizes: torch.Tensor, peers: list[str], *targets: Target
) -> Row:
    offsets = torch.cat([sizes.new_zeros(1), sizes.cumsum(0)])
    ids = torch.repeat_interleave(sizes)
    x = normal((len(ids),), bench.device)
    wanted, out, boundaries = with_torch(x, offsets, ids)(), torch.full_like(x, 7), offsets.int()
    assert isinstance(wanted, torch.Tensor)
    check(torch.equal(rowbin.is_max(x, offsets=boundaries, out=out), wanted), work)

    row = Row(work, list(targets))
    row.figures[ROWBIN] = bench.time(lambda: rowbin.is_max(x, offsets=boundaries, out=out))
    row.figures["copy"] = bench.time(lambda: out.copy_(x))
    for peer in bench.peers(*peers):
        with peer_may_fail(row, peer):
            theirs = {"torch": with_torch, "JAX": with_jax}[peer](x, offsets, ids)
            check(torch.equal(torch.from_dlpack(theirs()), wanted), peer)
            row.figures[peer] = bench.time(theirs)
    return row


def run(bench: Bench) -> Iterator[Row]:
    sizes = query_sizes(bench.scaled(560_000 if bench.on_gpu else 56_000), bench.device)
    targets = [at_most(2, "copy")] if bench.on_gpu else []
    yield compare(bench, "is-max per query", sizes, ["torch", "JAX"], *targets)
    half = sizes[: len(sizes) // 2].clone()
    half[len(half) // 2] = half.sum()
    yield compare(bench, "is-max per query, one with half the rows", half, [])
