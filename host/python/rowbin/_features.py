"""A feature matrix, dense or sparse, as the plugin takes it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._array import as_numpy
from ._calls import Ingest
from ._core import View
from ._devices import HOST
from ._runtimes import RUNTIMES, Torch

_JUDGED_ROWS = 1 << 13
_Result = TypeVar("_Result")
Features: TypeAlias = tuple[View | None, View | None, View | None, int]  # values, row_ptr, columns


@dataclass
class Csr:
    """As much of SciPy's CSR as a binner reads, since SciPy is optional."""

    data: Any
    indices: Any
    indptr: Any
    shape: tuple[int, int]

    @property
    def nnz(self) -> int:
        return len(self.data)

    def tocsr(self) -> Self:
        return self


def has_repeats(x: Any) -> bool:
    """Whether it may have: SciPy says no more than that a matrix is not sorted and free of them."""
    return not getattr(x, "has_canonical_format", True)


def summed(x: Any) -> Any:
    csr = x.tocsr(copy=True)
    csr.sum_duplicates()
    return csr


def with_features(x: Any, device: object, use: Callable[[Ingest, Features], _Result]) -> _Result:
    """SciPy means repeated entries to add up. That takes a copy, so it waits for a refusal."""
    try:
        return use(*ingest_features(x, device))
    except ValueError as refusal:
        if not (str(refusal).endswith(" twice") and has_repeats(x)):
            raise
    return use(*ingest_features(summed(x), device))


def features_past_ids(
    x: Features, categorical: NDArray[Any], rows: Callable[[int], NDArray[Any]] | None = None
) -> list[int]:
    """Those of the listed features that hold 2^31 or more, in a matrix in host memory.

    A long one is judged by some of its rows, or of those that `rows` lists for its length.
    """
    values, _, columns, _ = x
    if not len(categorical) or values is None or values.ordinal != HOST:
        return []
    numbers = as_numpy(values)
    if numbers.dtype.itemsize < 4 or numbers.dtype == np.int32:
        return []
    if columns is not None:
        step = len(numbers) // (_JUDGED_ROWS * 16) + 1
        large = as_numpy(columns)[::step][numbers[::step] >= 2**31]
        return [int(f) for f in np.intersect1d(large, categorical)]
    if rows and len(numbers) > _JUDGED_ROWS:
        listed = rows(len(numbers))
        some = numbers[listed[:: len(listed) // _JUDGED_ROWS + 1, None], categorical]
    else:
        some = numbers[:: len(numbers) // _JUDGED_ROWS + 1, categorical]
    return [int(f) for f in categorical[(some >= 2**31).any(axis=0)]]


def ingest_features(x: Any, device: object) -> tuple[Ingest, Features]:
    if x is None:
        raise TypeError("X is None, but must be a matrix")
    parts = csr_parts(x)
    if parts is None:
        call = Ingest(device, X=x)
        return call, (call.views[0], None, None, 0)
    call = Ingest(device, values=parts[0], row_ptr=parts[1], columns=parts[2])
    values, row_ptr, columns = call.views
    return call, (values, row_ptr, columns, x.shape[1])


def csr_parts(x: Any) -> tuple[Any, Any, Any] | None:
    runtime = RUNTIMES[type(x)]
    sparse_tensor = isinstance(runtime, Torch) and x.layout is not runtime.torch.strided
    if not (sparse_tensor or hasattr(x, "tocsr")):
        return None
    if len(x.shape) != 2:
        raise ValueError(f"X has shape {list(x.shape)}, but must have rank 2")
    if sparse_tensor:
        assert isinstance(runtime, Torch)
        in_blocks = x.layout in (runtime.torch.sparse_bsr, runtime.torch.sparse_bsc)
        csr = (x.detach().to_sparse_coo() if in_blocks else x.detach()).to_sparse_csr()
        return csr.values(), csr.crow_indices(), csr.col_indices()
    csr = x.tocsr()  # SciPy or cupyx, whose arrays may have room to spare
    return csr.data[: csr.nnz], csr.indptr, csr.indices[: csr.nnz]
