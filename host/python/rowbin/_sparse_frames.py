"""A pandas frame of mostly sparse columns as a CSR matrix."""

import sys
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._features import Csr
from ._pandas import is_pandas

_LEAST_VALUES = 1 << 16  # of a frame that is worth a look at its columns
_CELLS_AN_ENTRY = 8  # with fewer, CSR takes no less memory than columns do


def _omits_absent(array: Any, absent: str) -> bool:
    if array.dtype.subtype.kind not in "biuf":
        return False
    fill = array.fill_value
    is_missing = bool(sys.modules["pandas"].isna(fill))
    return is_missing if absent == "missing" else not is_missing and bool(fill == 0)


def sparse_columns(frame: Any, absent: str, categorical: Collection[object]) -> dict[str, Any]:
    """Those that leave out what an absent entry means, if CSR suits the frame. Else none."""
    if not is_pandas(frame) or frame.size < _LEAST_VALUES:
        return {}
    kind = sys.modules["pandas"].SparseDtype
    if not any(isinstance(dtype, kind) for dtype in frame.dtypes):
        return {}
    arrays = {str(name): series.array for name, series in frame.items()}
    sparse = {
        name: array
        for number, (name, array) in enumerate(arrays.items())
        if isinstance(array.dtype, kind) and _omits_absent(array, absent)
        if name not in categorical and number not in categorical
    }
    entries = sum(array.npoints for array in sparse.values())
    entries += len(frame) * (len(arrays) - len(sparse))
    is_worth_it = entries * _CELLS_AN_ENTRY <= frame.size and len(arrays) == frame.shape[1]
    return sparse if is_worth_it else {}


def as_csr(
    names: Sequence[str], sparse: dict[str, Any], rows: int, dense: dict[str, NDArray[Any]]
) -> Csr:
    """`dense` has the numbers of each column that is not sparse."""
    places, values = [], []
    for name in names:
        array = sparse.get(name)
        places.append(np.arange(rows) if array is None else array.sp_index.indices)
        values.append(dense[name] if array is None else array.sp_values)
    columns = np.repeat(np.arange(len(names), dtype=np.int32), [len(each) for each in places])
    row_of = np.concatenate(places)
    order = np.argsort(row_of, kind="stable")
    row_ptr = np.r_[0, np.cumsum(np.bincount(row_of, minlength=rows))]
    data = np.concatenate(values, dtype=np.float64)
    return Csr(data[order], columns[order], row_ptr, (rows, len(names)))
