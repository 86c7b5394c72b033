"""A feature matrix of any kind, cut into runs of rows of a bounded size."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from . import _frames
from ._array import Array, rows_of
from ._destination import Destination
from ._devices import HOST
from ._features import Csr, csr_parts
from ._runtimes import NUMPY, RUNTIMES, wait_for

_PIECE_CELLS = 2**23  # of input and results together
_GPU_FACTOR = 64  # there each piece costs about a millisecond


def is_one_piece(x: Any, results_per_row: int) -> bool:
    """Whether it is a NumPy matrix that needs no cutting, which takes longer than a few rows do."""
    is_matrix = type(x) is np.ndarray and x.ndim == 2
    return is_matrix and len(x) * (x.shape[1] + results_per_row + 1) <= _PIECE_CELLS


class Pieces:
    """Gives each run with its first row's number. A matrix with no rows has one run.

    A frame may be a stream, so its `rows` are not counted beforehand, and are 0."""

    _cut: Callable[[int, int], Any]
    is_frame = is_dense = False

    def __init__(self, x: Any, results_per_row: int) -> None:
        if x is None:
            raise TypeError("X is None, but must be a matrix")
        self._x, self._csr, self.destination = x, csr_parts(x), Destination(NUMPY, HOST)
        if self._csr is not None:
            self.destination = Destination.of("values", self._csr[0])
            self.rows = x.shape[0]
            cells = len(self._csr[0]) // max(self.rows, 1)
            self._cut = self._sparse_rows
        elif _frames.is_frame(x):
            self.rows, cells, self.is_frame = 0, 0, True
        else:
            runtime = RUNTIMES[type(x)]
            view = runtime.view("X", x)
            if len(view.shape) != 2:
                raise ValueError(f"X has shape {list(view.shape)}, but must have rank 2")
            self.destination = Destination(runtime, view.ordinal)
            wait_for(runtime, view.ordinal)  # an Array is ready on every stream
            self.rows, cells = view.shape
            self.is_dense = True
            self._cut = lambda first, end: Array(rows_of(view, first, end))
        self._cells, self._results_per_row = cells, results_per_row

    def _most_rows(self, cells: int) -> int:
        most = _PIECE_CELLS * (1 if self.destination.ordinal == HOST else _GPU_FACTOR)
        return max(most // (cells + self._results_per_row + 1), 1)

    def _sparse_rows(self, first: int, end: int) -> Csr:
        assert self._csr is not None
        values, row_ptr, columns = self._csr
        entries = slice(int(row_ptr[first]), int(row_ptr[end]))
        shape = end - first, self._x.shape[1]
        return Csr(
            values[entries], columns[entries], row_ptr[first : end + 1] - entries.start, shape
        )

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        if self.is_frame:
            yield from _frames.runs_of(self._x, self._most_rows)
            return
        step = self._most_rows(self._cells)
        for first in range(0, max(self.rows, 1), step):
            yield first, self._cut(first, min(first + step, self.rows))
