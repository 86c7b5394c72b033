"""Frames of any library as batches of Arrow columns."""

import itertools
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sized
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


def runs_of(frame: Any, most_rows: Callable[[int], int]) -> Iterator[tuple[int, Any]]:
    """Runs of rows, each with its first row's number. A stream is read only a run ahead.

    `most_rows` is given the number of columns. A frame with no rows has one run."""
    frame = native(frame)
    if _pandas.is_pandas(frame):
        step = most_rows(frame.shape[1])
        for first in range(0, max(len(frame), 1), step):
            yield first, frame.iloc[first : first + step]
        return
    slices: list[Arrow] = []
    first = count = step = 0
    for batch in batches_of(frame):
        rows, columns = _core.arrow_describe(batch)
        step, done = step or most_rows(len(columns)), 0
        while more := min(rows - done, step - count):
            slices.append(_core.arrow_slice(batch, done, more))
            done, count = done + more, count + more
            if count == step:
                yield first, Batches(slices, count)
                slices, first, count = [], first + count, 0
    if count or not first:
        yield first, Batches(slices, count)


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
