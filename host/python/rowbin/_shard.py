"""Rows picked from feature matrices of any kind, and joined into one in host memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._array import Array
from ._binner import Binner
from ._core import View
from ._devices import HOST
from ._features import Csr, has_repeats, ingest_features, summed
from ._frames import Batches, runs_of
from ._names import running_total

_RUN_CELLS = 1 << 22


def _on_host(x: Any) -> list[NDArray[Any]]:
    """A dense matrix's values, or a sparse one's values, row pointers and columns."""
    _, parts = ingest_features(x, "cpu")
    return [Array(part).numpy() for part in parts if isinstance(part, View)]


class Shard:
    def __init__(self, x: Any) -> None:
        call, (values, row_ptr, _, features) = ingest_features(x, None)
        assert values is not None
        self._x, self._on_gpu = x, call.device.ordinal != HOST
        if row_ptr is None and len(values.shape) != 2:
            raise ValueError(f"X has shape {list(values.shape)}, but must have rank 2")
        self._is_sparse = row_ptr is not None
        self.shape = values.shape if row_ptr is None else (row_ptr.shape[0] - 1, features)
        if self._is_sparse:
            # Picking trusts the row pointers, and a fault found later would name a row of the
            # joined sample. One bin a feature makes a transform nothing but a check.
            Binner.from_edges([()] * features).transform(x, layout="sparse")
            self._x = summed(x) if has_repeats(x) else x

    def pick(self, rows: NDArray[np.int64]) -> NDArray[Any] | Csr:
        if not self._is_sparse:
            if self._on_gpu and hasattr(self._x, "__getitem__"):
                return _on_host(self._x[rows])[0]
            return _on_host(self._x)[0][rows]
        values, row_ptr, columns = _on_host(self._x)
        starts, ends = row_ptr[rows].astype(np.int64), row_ptr[rows + 1].astype(np.int64)
        picked_ptr = np.r_[0, np.cumsum(ends - starts)]
        entries = np.repeat(starts - picked_ptr[:-1], ends - starts) + np.arange(picked_ptr[-1])
        return Csr(values[entries], columns[entries], picked_ptr, (len(rows), self.shape[1]))


class FrameShard:
    """A frame's numbers, of which only a run of rows and the picks are held at a time."""

    def __init__(self, frame: Batches, namer: Binner) -> None:
        self._frame, self._namer = frame, namer
        self.shape = frame.rows, namer.features

    def pick(self, rows: NDArray[np.int64]) -> NDArray[Any]:
        """`rows` ascend."""
        picked = np.empty((len(rows), self.shape[1]))
        for first, run in runs_of(self._frame, lambda columns: _RUN_CELLS // (columns + 1) + 1):
            begin, end = np.searchsorted(rows, [first, first + run.rows])
            picked[begin:end] = self._namer.encode(run)[rows[begin:end] - first]
        return picked


def join(picks: Sequence[NDArray[Any] | Csr]) -> NDArray[Any] | Csr:
    """An empty pick has no say in the layout or the dtype."""
    picks = [pick for pick in picks if pick.shape[0]] or picks[:1]
    sparse = [pick for pick in picks if isinstance(pick, Csr)]
    if not sparse:
        return np.concatenate([pick for pick in picks if isinstance(pick, np.ndarray)])
    if len(sparse) < len(picks):
        raise TypeError("X is sparse on some ranks and dense on others, or in some batches")
    lengths = np.concatenate([np.diff(pick.indptr) for pick in sparse])
    return Csr(
        np.concatenate([pick.data for pick in sparse]),
        np.concatenate([pick.indices for pick in sparse]),
        running_total(lengths.tolist()),
        (len(lengths), sparse[0].shape[1]),
    )
