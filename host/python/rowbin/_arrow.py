"""Arrow arrays laid out from NumPy arrays and Python objects, with no Arrow library."""

import datetime
import decimal
import functools
import itertools
import numbers
import sys
from collections.abc import Sequence
from typing import Any, NewType

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._array import view_of_numpy
from ._core import View

Arrow = NewType("Arrow", object)  # a capsule of an array and its schema: a column, or a batch

_FORMATS = {"i1": "c", "i2": "s", "i4": "i", "i8": "l", "f2": "e", "f4": "f", "f8": "g"}
_FORMATS |= {"u1": "C", "u2": "S", "u4": "I", "u8": "L"}
_TIME_UNITS = ("s", "ms", "us", "ns")
_TIMES = (datetime.date, datetime.time, datetime.timedelta)
_NUMBERS = (numbers.Real, decimal.Decimal, np.bool, *_TIMES)
_FEW = 16  # texts, which gain nothing from a dictionary
_EPOCH = datetime.datetime(1970, 1, 1)


def encoded(text: str) -> bytes:
    """A lone surrogate gets through, for the plugin to refuse along with its column's name."""
    return text.encode(errors="surrogatepass")


def batch(columns: Sequence[Arrow], rows: int) -> Arrow:
    return _core.arrow_build("+s", b"", rows, (None,), tuple(columns))


def _bits(flags: NDArray[np.bool]) -> View:
    return view_of_numpy(np.packbits(flags, bitorder="little"))


def _validity(is_null: NDArray[np.bool] | None) -> View | None:
    return _bits(~is_null) if is_null is not None and is_null.any() else None


def _flat(name: str, form: str, values: NDArray[Any], is_null: Any, *entries: Arrow) -> Arrow:
    data = _bits(values) if form == "b" else view_of_numpy(np.ascontiguousarray(values))
    buffers = (_validity(is_null), data)
    return _core.arrow_build(form, encoded(name), len(values), buffers, (), *entries)


def coded(name: str, codes: NDArray[Any], entries: Arrow) -> Arrow:
    """A negative code is a null."""
    return _flat(name, _FORMATS[codes.dtype.str[1:]], codes, codes < 0, entries)


def column(
    name: str, values: NDArray[Any], is_null: Any = None, *, is_categorical: bool = False
) -> Arrow:
    """In a categorical column, objects that are not all numbers count as their text."""
    dtype = values.dtype
    if not dtype.isnative:
        values = values.astype(dtype.newbyteorder("="))
    if form := "b" if dtype.kind == "b" else _FORMATS.get(dtype.str[1:]):
        return _flat(name, form, values, is_null)
    if dtype.kind in "Mm":
        unit = next((unit for unit in _TIME_UNITS if dtype.name.endswith(f"[{unit}]")), "s")
        ticks = values.astype(f"{dtype.kind}8[{unit}]", copy=False).view(np.int64)
        return _flat(name, f"tD{unit[0]}", ticks, np.isnat(values))
    if dtype.kind in "OUT":
        return of_objects(name, values.tolist(), is_categorical)
    if dtype.kind == "f" or dtype.name == "bfloat16":
        return _flat(name, "g", values.astype(np.float64), is_null)
    raise TypeError(f"column {name!r} is {dtype}, but must hold numbers, times, text or categories")


def of_rows(names: Sequence[str], matrix: NDArray[np.float64]) -> list[Arrow]:
    """A column for each row of a compact matrix."""
    whole, length = view_of_numpy(matrix), matrix.shape[1]
    part = functools.partial(whole.recast, whole.dtype, (length,), (1,))
    return [
        _core.arrow_build("g", encoded(name), length, (None, part(8 * length * row)))
        for row, name in enumerate(names)
    ]


def _is_missing(value: object) -> bool:
    if isinstance(value, str):
        return False
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and value is pandas.NA) or value != value


def _seconds(value: Any) -> Any:
    """As the plugin counts Arrow's times: whole seconds and their fraction apart."""
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(_EPOCH, value, tzinfo=None)
    elif type(value) is datetime.date:
        value = datetime.datetime.combine(value, datetime.time())
    if isinstance(value, datetime.datetime):
        value -= _EPOCH if value.utcoffset() is None else _EPOCH.replace(tzinfo=datetime.UTC)
    if not isinstance(value, datetime.timedelta):
        return value
    whole, part = divmod(abs(value), datetime.timedelta(seconds=1))
    seconds = whole + part / datetime.timedelta(seconds=1)
    return -seconds if value.days < 0 else seconds


def _as_numbers(values: list[Any]) -> NDArray[Any]:
    """Whole numbers stay exact where 64 bits hold them all."""
    if all(isinstance(value, bool | np.bool) for value in values):
        return np.array(values, np.bool)
    values = [_seconds(value) if isinstance(value, _TIMES) else value for value in values]
    if all(-(2**63) <= value < 2**64 and value == int(value) for value in values):
        whole = [int(value) for value in values]
        if min(whole) >= 0 or max(whole) < 2**63:
            return np.array(whole, np.uint64 if min(whole) >= 0 else np.int64)
    return np.array([float(value) for value in values])


def of_texts(columns: Sequence[tuple[str, Sequence[str]]]) -> list[Arrow]:
    """Named columns of one length, which share their buffers."""
    each = [encoded(text) for _, texts in columns for text in texts]
    offsets = view_of_numpy(np.array([0, *itertools.accumulate(map(len, each))], np.int64))
    data = view_of_numpy(np.frombuffer(bytearray().join(each), np.uint8))
    length = len(columns[0][1])
    part = functools.partial(offsets.recast, offsets.dtype, (length + 1,), (1,))
    return [
        _core.arrow_build("U", encoded(name), length, (None, part(8 * length * c), data))
        for c, (name, _) in enumerate(columns)
    ]


def dictionary(values: list[Any]) -> Arrow:
    """Unless all are numbers or times, each counts as its text."""
    if all(isinstance(each, _NUMBERS) for each in values):
        return column("", _as_numbers(values))
    return of_texts([("", [each if isinstance(each, str) else str(each) for each in values])])[0]


def of_objects(name: str, objects: list[Any], is_categorical: bool = False) -> Arrow:
    if 0 < len(objects) <= _FEW and all(isinstance(each, str) for each in objects):
        return of_texts([(name, objects)])[0]
    places: dict[Any, int] = {}
    try:
        codes = np.array([places.setdefault(each, len(places)) for each in objects], np.int32)
    except TypeError as error:
        raise TypeError(f"column {name!r} must hold numbers, times or text: {error}") from None
    is_present = np.array([not _is_missing(each) for each in places], np.bool)
    values = [each for each, present in zip(places, is_present, strict=True) if present]
    if not values:
        return _core.arrow_build("n", encoded(name), len(codes), ())
    codes = np.where(is_present, np.cumsum(is_present) - 1, -1)[codes]
    others = [each for each in values if not isinstance(each, _NUMBERS)]
    if not others:
        return column(name, _as_numbers(values)[codes], codes < 0)
    if not (is_categorical or all(isinstance(each, str) for each in values)):
        raise TypeError(
            f"column {name!r} must be an array of numbers, but it holds {others[0]!r}; "
            "if its values are categories, name it in categorical"
        )
    return coded(name, codes, dictionary(values))
