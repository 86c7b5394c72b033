"""Frames of any library as batches of Arrow columns."""

import bisect
import itertools
from collections.abc import Collection, Container, Iterable, Iterator, Sized
from typing import Any, NamedTuple

import numpy as np

from . import _core, _pandas
from ._array import view_of_numpy
from ._arrow import Arrow
from ._runtimes import libraries_of


class Batches(NamedTuple):
    """A frame that is already taken apart."""

    each: Iterable[Arrow]
    rows: int  # 0 if that is not known


def native(x: Any) -> Any:
    """The frame within one that wraps it, else `x`."""
    libraries = libraries_of(type(x))
    if "narwhals" in libraries:
        return native(x.to_native())
    return x.modin.to_pandas() if "modin" in libraries else x


def speaks_arrow(x: Any) -> bool:
    return hasattr(type(x), "__arrow_c_stream__") or hasattr(type(x), "__arrow_c_array__")


def is_frame(x: Any) -> bool:
    if type(x) is np.ndarray:
        return False
    return (
        isinstance(x, Batches)
        or _pandas.is_pandas(x)
        or speaks_arrow(x)
        or "modin" in libraries_of(type(x))
    )


def row_count(frame: Any) -> int:
    """0 if only reading it would tell."""
    return (
        frame.rows if isinstance(frame, Batches) else len(frame) if isinstance(frame, Sized) else 0
    )


def arrays_of(x: Any) -> Iterator[Arrow]:
    """Of anything that speaks Arrow. None is held while the next is made."""
    if hasattr(type(x), "__arrow_c_array__"):
        return iter([_core.arrow_adopt(*x.__arrow_c_array__())])
    stream = x.__arrow_c_stream__()
    return iter(lambda: _core.arrow_next(stream), None)


def batches_of(
    frame: Any, wanted: Collection[str] = (), categorical: Container[object] = ()
) -> Iterator[Arrow]:
    """Where `wanted` has a binner's columns, others may be left out.

    `categorical` has names and numbers."""
    if isinstance(frame, Batches):
        return iter(frame.each)
    if not is_frame(frame):
        raise TypeError(f"a batch is a {type(frame).__name__}, but the first is a frame")
    frame = native(frame)
    if _pandas.is_pandas(frame):
        return _pandas.batches_to_match(frame, wanted, categorical)
    return arrays_of(frame)


def chained(
    frames: Iterable[Any], wanted: Collection[str] = (), categorical: Container[object] = ()
) -> Iterator[Arrow]:
    return itertools.chain.from_iterable(
        map(lambda frame: batches_of(frame, wanted, categorical), frames)  # noqa: C417 - holds none
    )


def held(batches: Iterable[Arrow]) -> Batches:
    """For more than one reading: a stream gives no second, or perhaps other rows."""
    each = list(batches)
    return Batches(each, sum(_core.arrow_describe(batch)[0] for batch in each))


class Sliced:
    """A frame that gives runs of its rows."""

    def __init__(self, frame: Any) -> None:
        self._frame = native(frame)
        self.shape: tuple[int, int]
        if _pandas.is_pandas(self._frame):
            self.shape = self._frame.shape
            return
        self._batches = list(batches_of(self._frame))
        described = [_core.arrow_describe(batch) for batch in self._batches]
        self._starts = [0, *itertools.accumulate(rows for rows, _ in described)]
        self.shape = self._starts[-1], len(described[0][1]) if described else 0

    def rows(self, first: int, end: int) -> Any:
        if _pandas.is_pandas(self._frame):
            return self._frame.iloc[first:end]
        slices = []
        for number in range(
            bisect.bisect_right(self._starts, first) - 1, bisect.bisect_left(self._starts, end)
        ):
            start = self._starts[number]
            skipped = max(first - start, 0)
            slices.append(_core.arrow_slice(self._batches[number], skipped, end - start - skipped))
        return Batches(slices, end - first)


def columns_of(batch: Arrow) -> dict[str, bool]:
    """Whether each holds text."""
    return dict(_core.arrow_describe(batch)[1])


def select(batch: Arrow, columns: Iterable[int]) -> Arrow:
    return _core.arrow_select(batch, view_of_numpy(np.fromiter(columns, np.int64)))


def peek(items: Iterable[Any]) -> tuple[Any, Iterator[Any]]:
    """The first or None, and all of them. The first is let go once it has been passed."""
    rest = iter(items)
    first = list(itertools.islice(rest, 1))
    return (first[0] if first else None), itertools.chain(iter(first), rest)
