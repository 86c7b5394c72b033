"""A feature matrix, dense or sparse, as the plugin takes it."""

from typing import Any

from ._calls import Ingest
from ._core import View
from ._runtimes import RUNTIMES, Torch


def ingest_features(
    x: Any, device: object
) -> tuple[Ingest, tuple[View | None, View | None, View | None, int]]:
    """The call, and (values, row_ptr, columns, features)."""
    if x is None:
        raise TypeError("X is None, but must be a matrix")
    parts = _csr_parts(x)
    if parts is None:
        call = Ingest(device, X=x)
        return call, (call.views[0], None, None, 0)
    call = Ingest(device, values=parts[0], row_ptr=parts[1], columns=parts[2])
    values, row_ptr, columns = call.views
    return call, (values, row_ptr, columns, x.shape[1])


def _csr_parts(x: Any) -> tuple[Any, Any, Any] | None:
    runtime = RUNTIMES[type(x)]
    sparse_tensor = isinstance(runtime, Torch) and x.layout is not runtime.torch.strided
    if not (sparse_tensor or hasattr(x, "tocsr")):
        return None
    if len(x.shape) != 2:
        raise ValueError(f"X has shape {list(x.shape)}, but must have rank 2")
    if sparse_tensor:
        csr = x.detach().to_sparse_csr()
        return csr.values(), csr.crow_indices(), csr.col_indices()
    csr = x.tocsr()  # SciPy or cupyx, whose arrays may have room to spare
    return csr.data[: csr.nnz], csr.indptr, csr.indices[: csr.nnz]
