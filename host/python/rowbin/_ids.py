"""Query ids of any type, and `rowbin.group_rows`."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrow, _core, _frames, _pandas
from ._array import Array
from ._binner import Binner
from ._calls import Ingest
from ._frames import Batches


def as_column(name: str, given: Any) -> Batches:
    """A series, an array or a list as a frame of one column."""
    given = _frames.native(given)
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(given, pandas.Series | pandas.Index):
        columns = [_pandas.column(name, given.array)]
    elif _frames.speaks_arrow(given):
        columns = list(_frames.arrays_of(given))
    else:
        array = np.asarray(given, object if isinstance(given, list | tuple) else None)
        if array.ndim != 1:
            raise ValueError(f"{name} has shape {list(array.shape)}, but must have rank 1")
        columns = [_arrow.column(name, array)]
    lengths = [_core.arrow_describe(column)[0] for column in columns]
    batches = [_arrow.batch([each], rows) for each, rows in zip(columns, lengths, strict=True)]
    return Batches(batches, sum(lengths))


def unless_numbers(ids: Any) -> Batches | None:
    """None for plain numbers, which need no numbering."""
    if isinstance(ids, Batches):
        return ids
    try:
        Ingest(None, ids=ids)
    except TypeError:
        if isinstance(ids, np.ma.MaskedArray) or getattr(ids, "ndim", 1) != 1:
            raise
        return as_column("ids", ids)
    return None


def numbered(ids: Batches) -> tuple[NDArray[np.float64], tuple[str, ...] | None]:
    """A number for each id, as a fit numbers categories, and their names if they need any."""
    if ids.rows == 0:
        return np.empty(0), None
    names = Binner.fit(ids, categorical=[0], sample_rows=1)
    numbers = names.encode(ids)[:, 0]
    _require_present(numbers)
    return numbers, names.category_names(0)


def _require_present(numbers: NDArray[Any]) -> None:
    if len(missing := np.flatnonzero(numbers != numbers)):
        raise ValueError(f"ids[{missing[0]}] is missing, but every row needs a query id")


def group_rows(ids: Any) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """An order of the rows that brings each query's together, and the queries' boundaries in it.

    Ids may be numbers, times or text. Queries come in the order of their first rows, and each keeps
    the order of its own, so rows that are grouped already stay where they are.
    """
    if (column := unless_numbers(ids)) is not None:
        keys = numbered(column)[0]
    else:
        view = Ingest("cpu", ids=ids).views[0]
        if view is None or len(view.shape) != 1:
            raise ValueError("ids must have rank 1")
        _require_present(keys := Array(view).numpy())
    _, first_rows, queries = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first_rows[queries], kind="stable")
    sizes = np.bincount(queries)[np.argsort(first_rows)]
    return order.astype(np.int32), np.r_[0, np.cumsum(sizes)].astype(np.int32)
