"""A pandas frame as Arrow batches, with or without pyarrow."""

import sys
from collections.abc import Collection, Container, Iterator
from typing import Any, NamedTuple

import numpy as np

from . import _arrow, _core
from ._arrow import Arrow

_BATCH_VALUES = 1 << 22  # which bounds what is copied of columns that Arrow cannot describe
_LEAST_BATCH_ROWS = 1 << 12
# So few rows and categories cost less as Python objects than pandas takes to hand over a column.
_FEW_ROWS, _FEW_CATEGORIES = 16, 256


class TimesAsText(NamedTuple):
    """Marks a column whose binner knows categories of dates or times by their text."""

    column: str
    has_clock: bool


def is_pandas(x: Any) -> bool:
    return (pandas := sys.modules.get("pandas")) is not None and isinstance(x, pandas.DataFrame)


def _is_arrow(array: Any) -> bool:
    return isinstance(array, sys.modules["pandas"].arrays.ArrowExtensionArray)


def _is_text(dtype: Any) -> bool:
    return isinstance(dtype, sys.modules["pandas"].StringDtype)


def _categorical(name: str, array: Any) -> Arrow:
    codes, categories = array.codes, array.categories
    if len(codes) <= _FEW_ROWS and _is_text(categories.dtype):
        return _arrow.of_objects(name, [None if c < 0 else categories[c] for c in codes.tolist()])
    if len(categories) > len(codes):  # a few rows should not pay for many categories
        is_present = codes >= 0
        categories = categories.array[codes[is_present]]
        codes = np.where(is_present, np.cumsum(is_present) - 1, -1)
    else:
        categories = categories.array
    if len(categories) == 0:
        return _core.arrow_build("n", _arrow.encoded(name), len(codes), ())
    if categories.dtype.kind in "biufMm" or _is_arrow(categories):
        return _arrow.coded(name, codes, column(name, categories))
    return _arrow.coded(name, codes, _arrow.dictionary(np.asarray(categories, object).tolist()))


def column(name: str, array: Any, *, is_categorical: bool = False) -> Arrow:
    """Of a Series' `array`."""
    pandas = sys.modules["pandas"]
    if isinstance(array, pandas.Categorical):
        return _categorical(name, array)
    if _is_arrow(array):
        chunks = array.__arrow_array__()
        whole = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
        schema, values = whole.__arrow_c_array__()
        return _core.arrow_adopt(schema, values, _arrow.encoded(name))
    arrays = pandas.arrays
    if isinstance(array, arrays.IntegerArray | arrays.FloatingArray | arrays.BooleanArray):
        return _arrow.column(
            name, array.to_numpy(array.dtype.numpy_dtype, na_value=0), array.isna()
        )
    if isinstance(array.dtype, pandas.DatetimeTZDtype):
        array = array.tz_convert(None)
    return _arrow.column(name, np.asarray(array), is_categorical=is_categorical)


def _spelled(name: str, array: Any, categorical: Container[object]) -> Any:
    if isinstance(array, sys.modules["pandas"].Categorical):
        if TimesAsText(name, has_clock=True) in categorical:
            return array.rename_categories(str)
        if TimesAsText(name, has_clock=False) in categorical:
            return array.rename_categories(array.categories.astype(str))
    return array


def _few_rows(frame: Any, wanted: Collection[str], categorical: Container[object]) -> Arrow | None:
    """From one array of objects, if the frame has the wanted columns and only common dtypes."""
    names = list(map(str, frame.columns.tolist()))
    numeric: list[int] = []
    others: list[int] = []
    dtypes, has_nulls = frame.dtypes.tolist(), False
    for c, dtype in enumerate(dtypes):
        if isinstance(dtype, np.dtype):
            is_common = dtype.kind in "biufO"
        elif (categories := getattr(dtype, "categories", None)) is not None:
            is_common = len(categories) <= _FEW_CATEGORIES and _is_text(categories.dtype)
        else:
            is_nullable = dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype")
            is_common, has_nulls = is_nullable or _is_text(dtype), has_nulls or is_nullable
        if not is_common:
            return None
        if names[c] in wanted:
            (others if dtype.kind == "O" or names[c] in categorical else numeric).append(c)
    if len(numeric) + len(others) < len(wanted):
        return None
    # pandas gives one row much faster as a series, which beside objects changes no number.
    as_series = len(frame) == 1 and any(dtype.kind == "O" for dtype in dtypes)
    objects = frame.iloc[0].to_numpy(object)[:, None] if as_series else frame.to_numpy(object).T
    numbers = objects[numeric]
    if has_nulls:
        numbers[sys.modules["pandas"].isna(numbers)] = np.nan
    columns = _arrow.of_rows([names[c] for c in numeric], numbers.astype(np.float64, "C"))
    texts: list[tuple[str, list[str]]] = []
    for c, values in zip(others, objects[others].tolist(), strict=True):
        if all(isinstance(each, str) for each in values):
            texts.append((names[c], values))
        else:
            columns.append(_arrow.of_objects(names[c], values, names[c] in categorical))
    columns += _arrow.of_texts(texts) if texts else []
    return _arrow.batch(columns, len(frame))


def batches_to_match(
    frame: Any, wanted: Collection[str], categorical: Container[object]
) -> Iterator[Arrow]:
    """For a binner, which needs neither the columns' order nor their dictionaries."""
    is_short = len(wanted) > 2 and 0 < len(frame) <= _FEW_ROWS
    batch = _few_rows(frame, wanted, categorical) if is_short else None
    return batches(frame, wanted, categorical) if batch is None else iter([batch])


def batches(frame: Any, wanted: Collection[str], categorical: Container[object]) -> Iterator[Arrow]:
    """Only the wanted columns are converted, unless that lacks one or none is named."""
    columns = [(number, str(name), each.array) for number, (name, each) in enumerate(frame.items())]
    chosen = [each for each in columns if each[1] in wanted]
    if wanted and len(chosen) >= len(wanted):
        columns = chosen
    columns = [
        (number, name, _spelled(name, array, categorical)) for number, name, array in columns
    ]
    rows = len(frame)
    step = max(_BATCH_VALUES // max(len(columns), 1), _LEAST_BATCH_ROWS)
    for first in range(0, max(rows, 1), step):
        converted = [
            column(
                name,
                array[first : first + step] if rows > step else array,
                is_categorical=name in categorical or number in categorical,
            )
            for number, name, array in columns
        ]
        yield _arrow.batch(converted, min(step, rows - first))
