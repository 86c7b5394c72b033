"""Data with plain NumPy answers, and the settings that must precede importing JAX or a backend."""

import os
from dataclasses import dataclass

import numpy as np
import pytest

import rowbin

# Collectives stay on the loopback interface.
os.environ.update(
    GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1", NCCL_RAS_ENABLE="0"
)
os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=3 " + os.getenv("XLA_FLAGS", "")

ROWS, FEATURES, BINS = 120, 5, 300


@dataclass
class Case:
    """Bins whose ids are known, and whole-numbered values, which any order sums exactly."""

    bins: rowbin.Bins
    ids: np.ndarray
    values: np.ndarray

    def sums(self, *nodes, counts=False, values=None):
        """The histogram of each list of rows."""
        values = self.values if values is None else values
        if counts:
            values = np.c_[values, np.ones(ROWS)]
        sums = np.zeros((len(nodes), FEATURES * BINS, values.shape[1]))
        for node, rows in enumerate(nodes):
            for feature in range(FEATURES):
                np.add.at(sums[node], feature * BINS + self.ids[rows, feature], values[rows])
        return sums


@pytest.fixture(params=["dense", "sparse"])
def case(request, device):
    """Both layouts hold 16-bit unsigned values, which the runtimes support least."""
    random = np.random.default_rng(0)
    ids = random.integers(1, BINS, (ROWS, FEATURES)) * (random.random((ROWS, FEATURES)) < 0.5)
    ids[7] = 0
    binner = rowbin.Binner.from_edges([np.arange(BINS - 1) + 0.5] * FEATURES)
    bins = binner.transform(ids.astype(np.float32), layout=request.param, device=device)
    return Case(bins, ids, random.integers(-99, 100, (ROWS, 2)).astype(np.float32))


@pytest.fixture
def scores():
    """[4, 5, 6], with many ties and one NaN."""
    scores = np.random.default_rng(1).integers(0, 4, (4, 5, 6)).astype(np.float32)
    scores[2, 3, 1] = np.nan
    return scores


@pytest.fixture(params=[None, 0, -1, (0, 2), ()], ids=str)
def winners(request, scores):
    """An axis argument, with the index and the mask that it gives on `scores`."""
    axis = request.param
    reduced = sorted(np.arange(3) if axis is None else np.array(axis, int).reshape(-1) % 3)
    order = [a for a in range(3) if a not in reduced] + reduced
    moved = scores.transpose(order)
    groups = moved.reshape(*moved.shape[: 3 - len(reduced)], -1)
    index = groups.argmax(-1)
    mask = np.arange(groups.shape[-1]) == index[..., None]
    return axis, index, mask.reshape(moved.shape).transpose(np.argsort(order))
