"""Seeded stand-ins with the shapes of public data sets."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import scipy.sparse
import torch


def normal(shape: tuple[int, ...], device: str) -> torch.Tensor:
    return torch.randn(shape, device=device, generator=seeded(device))


def skewed(x: torch.Tensor) -> torch.Tensor:
    """Of normal values, 19 in 20 come to share a bin."""
    return x.where(x > 1.6, 1)


def seeded(device: str, seed: int = 0) -> torch.Generator:
    return torch.Generator(device).manual_seed(seed)


@dataclass(frozen=True)
class Workload:
    name: str
    rows: int
    features: int
    zeros: float = 0.0  # dense: the share of zeros among normal values
    per_row: int = 0  # sparse: entries in a row, in log-uniform columns
    largest: int = 1  # sparse: values run from 1 to this

    def with_rows(self, rows: int) -> Workload:
        return replace(self, rows=rows)

    def make(self, device: str) -> Any:
        """A dense tensor on `device`, or a SciPy CSR matrix."""
        random = seeded(device, 1)
        if not self.per_row:
            x = normal((self.rows, self.features), device)
            return x.masked_fill_(
                torch.rand(x.shape, device=device, generator=random) < self.zeros, 0
            )
        shape = (self.rows, self.per_row)
        spread = torch.rand(shape, device=device, generator=random) * math.log(self.features + 1)
        drawn = (spread.exp().int() - 1).sort(dim=1).values
        # A column drawn twice moves up to the next free one.
        place = torch.arange(self.per_row, device=device, dtype=torch.int32)
        columns = (drawn - place).cummax(dim=1).values.clamp(
            max=self.features - self.per_row
        ) + place
        values = torch.randint(1, self.largest + 1, shape, device=device, generator=random).float()
        row_ptr = torch.arange(self.rows + 1, dtype=torch.int32) * self.per_row
        parts = tuple(part.flatten().cpu().numpy() for part in (values, columns, row_ptr))
        return scipy.sparse.csr_matrix(parts, shape=(self.rows, self.features))


ON_GPU = (
    Workload("tall", 10_500_000, 28),
    Workload("rank", 2_270_000, 136, zeros=0.37),
    Workload("onehot", 4_000_000, 4_000, per_row=32),
    Workload("text", 2_000_000, 50_000, per_row=64, largest=32),
)
ON_CPU = (
    Workload("dense", 1_000_000, 28),
    Workload("sparse", 200_000, 50_000, per_row=75, largest=32),
)


def on_host(x: Any) -> Any:
    return x.cpu().numpy() if isinstance(x, torch.Tensor) else x


def query_sizes(count: int, device: str) -> torch.Tensor:
    return (4.55 + 0.7 * normal((count,), device)).exp().clamp(1, 1251).long()
