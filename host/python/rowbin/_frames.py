"""Data frames as matrices. Text becomes category numbers, by name."""

import importlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._names import Names
from ._runtimes import libraries_of, to_numpy

_LIBRARIES = frozenset(["modin", "narwhals", "pandas", "polars", "pyarrow"])
_EXACT_IN_FLOAT32 = 2**24


def is_frame(x: Any) -> bool:
    return not _LIBRARIES.isdisjoint(libraries_of(type(x))) and hasattr(type(x), "columns")


def _narwhals() -> Any:
    try:
        return importlib.import_module("narwhals")
    except ImportError as error:
        raise ImportError("data frames need narwhals: pip install 'rowbin[frames]'") from error


def _columns(frame: Any) -> dict[str, Any]:
    table = _narwhals().from_native(frame, eager_only=True)
    columns = {str(name): table.get_column(name) for name in table.columns}
    if len(columns) < len(table.columns):
        raise ValueError("X has two columns of one name")
    return columns


def shape_of(frame: Any) -> tuple[int, int]:
    rows, columns = _narwhals().from_native(frame, eager_only=True).shape
    return rows, columns


def rows_of(frame: Any, first: int, end: int) -> Any:
    return _narwhals().from_native(frame, eager_only=True)[first:end].to_native()


def _is_text(column: Any) -> bool:
    nw = _narwhals()
    return column.dtype in (nw.String, nw.Categorical, nw.Enum)


def _texts(column: Any) -> Any:
    return column.drop_nulls().cast(_narwhals().String)


def _category_numbers(column: Any, categories: Sequence[str]) -> NDArray[Any]:
    """-1 for a gap or an unknown name: both take the bin of missing values."""
    texts = _texts(column)
    present = texts.unique().to_list()
    known = {name: number for number, name in enumerate(categories)}
    found = [known.get(name, -1) for name in present]
    numbers = np.full(len(column), -1, np.int32)
    numbers[~column.is_null().to_numpy()] = texts.replace_strict(
        present, found, return_dtype=_narwhals().Int32
    ).to_numpy()
    return numbers


def _numbers(name: str, column: Any, categories: Sequence[str]) -> Any:
    nw = _narwhals()
    if column.null_count() == len(column):  # its dtype is then anyone's guess
        return np.nan
    if categories and _is_text(column):
        return _category_numbers(column, categories)
    if not categories and (column.dtype.is_numeric() or column.dtype == nw.Boolean):
        is_plain = column.dtype.is_float() or column.dtype.is_integer()
        return (
            column if is_plain and not column.null_count() else column.cast(nw.Float64)
        ).to_numpy()
    if not categories and column.dtype in (nw.Object, nw.Unknown):  # pandas' gaps or sparse columns
        return to_numpy(f"column {name!r}", column.to_native())
    if categories or _is_text(column):
        fitted = "text" if categories else "numbers"
        raise TypeError(f"column {name!r} is {column.dtype}, but the binner was fitted on {fitted}")
    raise TypeError(f"column {name!r} is {column.dtype}, but must hold numbers, text or categories")


def _matrix(columns: dict[str, Any], names: Names, rows: int) -> NDArray[Any]:
    """Column-major, and of float32 where that loses nothing."""
    nw = _narwhals()
    narrow = (nw.Float32, nw.Boolean, nw.Int8, nw.Int16, nw.UInt8, nw.UInt16)
    fits = all(column.dtype in narrow or _is_text(column) for column in columns.values()) and all(
        len(categories) <= _EXACT_IN_FLOAT32 for categories in names.categories
    )
    matrix = np.empty((rows, len(columns)), np.float32 if fits else np.float64, order="F")
    for feature, (name, column) in enumerate(columns.items()):
        matrix[:, feature] = _numbers(name, column, names.of_categories(feature))
    return matrix


def texts_in(frame: Any) -> dict[str, set[str] | None]:
    """The distinct values of each column, or None if it is not text."""
    return {
        name: set(_texts(column).unique().to_list()) if _is_text(column) else None
        for name, column in _columns(frame).items()
    }


def names_from(texts: Mapping[str, set[str] | None]) -> Names:
    """Categories are sorted, so that every library gives one binner. Text has at least one."""
    categories = (() if found is None else tuple(sorted(found or {""})) for found in texts.values())
    return Names(tuple(texts), tuple(categories))


class Named(NamedTuple):
    """A matrix to fit on, with the names of its columns and categories."""

    matrix: Any
    names: Names


def named(x: Any) -> Named:
    if isinstance(x, Named):
        return x
    if not is_frame(x):
        return Named(x, Names())
    names = names_from(texts_in(x))
    return Named(match(x, names), names)


def match(frame: Any, names: Names) -> NDArray[Any]:
    """The matrix with a binner's columns and category numbers. Other columns are left out."""
    columns = _columns(frame)
    if missing := [name for name in names.columns if name not in columns]:
        raise ValueError(f"X lacks the binner's columns {missing}")
    if names.columns:
        columns = {name: columns[name] for name in names.columns}
    elif names.categories and len(columns) != len(names.categories):
        raise ValueError(
            f"X has {len(columns)} columns, but the binner has {len(names.categories)}"
        )
    return _matrix(columns, names, len(frame))
