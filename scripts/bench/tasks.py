"""What the learners train on and with, and how far they got."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

import rowbin

from .workloads import Workload, on_host, query_sizes, seeded

TELLING_FEATURES = 12
SHARES_UP_TO_GRADE = (0.52, 0.84, 0.97, 0.99)


@dataclass(frozen=True)
class Settings:
    """What differs between rows. A tree grows level by level to `depth`, or else best-first."""

    leaves: int
    depth: int | None = None
    feature_share: float = 1.0
    warm_up: int = 3  # rounds before the timed ones
    rounds: int = 20
    squared_error: bool = False  # in place of the task's own loss

    def __str__(self) -> str:
        shape = f"depth {self.depth}" if self.depth else f"{self.leaves} leaves"
        return shape + f", {self.feature_share:.0%} of the features" * (self.feature_share < 1)


@dataclass(frozen=True)
class Task:
    """Logistic loss, or LambdaRank if there are queries. All but a dense `x` is on the host."""

    name: str
    x: Any
    label: Any
    query_sizes: Any = None

    @property
    def ranks(self) -> bool:
        return self.query_sizes is not None

    @property
    def offsets(self) -> Any:
        return np.concatenate([[0], self.query_sizes.cumsum()]).astype(np.int32)

    def first_tenth(self) -> Task:
        rows = len(self.label) // 10
        return Task(f"a tenth of {self.name}", self.x[:rows], self.label[:rows])

    def loss(self, scores: torch.Tensor) -> float:
        """The mean logistic loss of raw scores, or 1 - NDCG@10."""
        if self.ranks:
            by_query = rowbin.ndcg(on_host(scores.float()), self.label, self.offsets, 10)
            return 1 - float(by_query.mean())
        label = torch.from_numpy(self.label).to(scores.device)
        return float(torch.nn.functional.binary_cross_entropy_with_logits(scores.float(), label))


def _features_and_merit(workload: Workload, device: str) -> tuple[Any, Any]:
    """Merit is noisy and depends on a dozen features, so that trees fill up."""
    x = workload.make(device)
    telling = x[:, :TELLING_FEATURES]
    if workload.per_row:
        telling = torch.from_numpy(telling.toarray()).to(device)
    c = ((telling - telling.mean(0)) / (telling.std(0) + 1e-9)).T
    noise = torch.randn(workload.rows, device=device, generator=seeded(device, 2))
    merit = c[0] * c[1] + c[2] * c[3] + c[4].abs() + 0.4 * c[5:].sum(0) + noise
    return x if device == "cuda" else on_host(x), on_host(merit)


def classification(workload: Workload, device: str) -> Task:
    x, merit = _features_and_merit(workload, device)
    return Task(workload.name, x, (merit > np.median(merit)).astype(np.float32))


def ranking(workload: Workload, device: str) -> Task:
    x, merit = _features_and_merit(workload, device)
    grades = np.searchsorted(np.quantile(merit, SHARES_UP_TO_GRADE), merit).astype(np.float32)
    ends = query_sizes(workload.rows, "cpu").cumsum(0).numpy()
    sizes = np.diff(ends[ends < workload.rows], prepend=0, append=workload.rows)
    return Task(workload.name, x, grades, sizes)
