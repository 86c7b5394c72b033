"""What a benchmark yields, and how it is judged."""

from __future__ import annotations

import statistics
from dataclasses import dataclass, field
from typing import Any

ROWBIN = "rowbin"
ALL_FEATURES = "rowbin with all features"
NORMAL_VALUES = "rowbin with normal values"
TWO_CHANNELS = "rowbin two channels at a time"
PINNED_UPLOAD = "pinned upload"
MATRIX = "rowbin from a NumPy matrix"
CEILINGS = (
    "copy",
    "memset",
    "exported arrays",
    PINNED_UPLOAD,
    ALL_FEATURES,
    NORMAL_VALUES,
    TWO_CHANNELS,
    MATRIX,
)


@dataclass
class Figure:
    """A median with the lowest and highest sample, in its row's unit."""

    median: float
    low: float
    high: float
    samples: int

    @classmethod
    def of(cls, *samples: float) -> Figure:
        return cls(statistics.median(samples), min(samples), max(samples), len(samples))


@dataclass
class Target:
    """rowbin's figure must be at most `factor` times the best of `against`."""

    factor: float
    against: list[str]


def at_most(factor: float, *against: str) -> Target:
    return Target(factor, list(against))


def faster(times: float, *against: str) -> Target:
    return Target(1 / times, list(against))


@dataclass
class Row:
    work: str
    targets: list[Target] = field(default_factory=list)
    unit: str = "s"
    figures: dict[str, Figure] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    losses: dict[str, float] = field(default_factory=dict)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Row:
        return cls(
            stored["work"],
            [Target(**target) for target in stored["targets"]],
            stored["unit"],
            {name: Figure(**figure) for name, figure in stored["figures"].items()},
            stored["notes"],
            stored.get("losses", {}),
        )

    def best_of(self, names: list[str]) -> str | None:
        measured = [name for name in names if name in self.figures]
        return min(measured, key=lambda name: self.figures[name].median, default=None)

    def best_peer(self) -> str | None:
        return self.best_of([name for name in self.figures if name not in (ROWBIN, *CEILINGS)])

    def ratio_to(self, name: str) -> float:
        return self.figures[ROWBIN].median / self.figures[name].median
