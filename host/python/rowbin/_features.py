"""A feature matrix, dense or sparse, as the plugin takes it."""

from dataclasses import dataclass
from typing import Any, Self

from ._calls import Ingest
from ._core import View
from ._runtimes import RUNTIMES, Torch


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


def ingest_features(
    x: Any, device: object
) -> tuple[Ingest, tuple[View | None, View | None, View | None, int]]:
    """The call, and (values, row_ptr, columns, features)."""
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
        csr = x.detach().to_sparse_csr()
        return csr.values(), csr.crow_indices(), csr.col_indices()
    csr = x.tocsr()  # SciPy or cupyx, whose arrays may have room to spare
    return csr.data[: csr.nnz], csr.indptr, csr.indices[: csr.nnz]
