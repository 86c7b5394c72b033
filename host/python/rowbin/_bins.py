"""`rowbin.Bins`, and the bound of its histograms."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from . import _core, _dtypes, _shapes
from ._arguments import INT32_MAX, choice, integer, optional_count
from ._array import Array
from ._calls import Compute, Ingest, indices
from ._core import View
from ._devices import DEVICES, Device, Handle
from ._operations import Call, operation
from ._routing import Routing
from ._runtimes import RUNTIMES, Runtime, wait_for
from ._stored import Stored

_LAYOUTS = {"auto": _core.LAYOUT_AUTO, "sparse": _core.LAYOUT_SPARSE, "dense": _core.LAYOUT_DENSE}


def layout_options(
    layout: str = "auto", value_bits: int | None = None, row_ptr_bits: int | None = None
) -> tuple[int, int, int]:
    return (
        choice("layout", layout, _LAYOUTS),
        optional_count("value_bits", value_bits, most=INT32_MAX),
        optional_count("row_ptr_bits", row_ptr_bits, most=INT32_MAX),
    )


class _RowWise(NamedTuple):
    row_ptr: View | None
    values: View
    feature_offsets: View
    omitted_bins: View
    slots: int
    max_bins: int


class Bins(Stored, Routing):
    """Binned features, row by row. Immutable; `Binner.transform` makes them.

    Feature f owns the slots from `feature_offsets[f]` up to `feature_offsets[f + 1]`. The sparse
    layout stores slot numbers, less each feature's omitted bin. The dense one stores bin ids.
    """

    _data: _RowWise
    _lenders: tuple[tuple[Runtime, View], ...] = ()  # whose streams borrowed arrays are ready on
    _rebuild = staticmethod(_core.bins_from_state)

    def __init__(self) -> None:
        raise TypeError("make Bins with Binner.transform or Bins.from_row_wise")

    def _hold(self, handle: Handle, device: Device) -> None:
        super()._hold(handle, device)
        self._data = _RowWise(*_core.bins_get_row_wise_data(handle))

    def _get_state(self) -> dict[str, View]:
        return _core.bins_get_state(self._handle)

    @classmethod
    def from_row_wise(
        cls,
        row_ptr: Any,
        values: Any,
        feature_offsets: Any,
        omitted_bins: Any = None,
        *,
        device: object = None,
    ) -> Self:
        """Validates and copies data binned elsewhere. `row_ptr` is None for the dense layout."""
        call = Ingest(
            device,
            row_ptr=row_ptr,
            values=indices("values", values),
            feature_offsets=feature_offsets,
            omitted_bins=indices("omitted_bins", omitted_bins),
        )
        handle = _core.bins_import(call.device.context, call.stream, call.views)
        return cls._adopt(handle, call.device)

    @classmethod
    def concatenate(
        cls,
        parts: Iterable["Bins"],
        *,
        layout: str = "auto",
        value_bits: int | None = None,
        row_ptr_bits: int | None = None,
    ) -> Self:
        """The rows of parts with the same features, on the first's device.

        The layout and the widths are chosen as `Binner.transform` chooses them.
        """
        together = cls._together(parts)
        options = layout_options(layout, value_bits, row_ptr_bits)
        handle = _core.bins_concatenate(tuple(part._handle for part in together), options)
        return cls._adopt(handle, together[0]._device)

    @classmethod
    def borrow(
        cls,
        row_ptr: Any,
        values: Any,
        feature_offsets: Any,
        omitted_bins: Any,
        *,
        slots: int,
        max_bins: int,
    ) -> Self:
        """Wraps another Bins' arrays, now held by a runtime, with no copy, check or wait.

        The result serves compute calls, each of which follows that runtime's current stream.
        """
        lenders: dict[Runtime, View] = {}

        def view(name: str, array: Any) -> View:
            runtime = RUNTIMES[type(array)]
            lenders[runtime] = runtime.view(name, array)
            return lenders[runtime]

        borrowed = cls.__new__(cls)
        borrowed._data = _RowWise(
            None if row_ptr is None else view("row_ptr", row_ptr),
            view("values", values),
            view("feature_offsets", feature_offsets),
            view("omitted_bins", omitted_bins),
            integer("slots", slots),
            integer("max_bins", max_bins),
        )
        borrowed._lenders = tuple(lenders.items())
        borrowed._device = DEVICES[borrowed._data.values.ordinal]
        borrowed._handle = _core.bins_borrow(borrowed._device.context, borrowed._data)
        return borrowed

    @property
    def shape(self) -> tuple[int, int]:
        """(rows, features)"""
        row_ptr, values, _, omitted_bins, *_ = self._data
        return values.shape[0] if row_ptr is None else row_ptr.shape[0] - 1, omitted_bins.shape[0]

    @property
    def slots(self) -> int:
        """The last feature offset, and a histogram's length."""
        return self._data.slots

    @property
    def max_bins(self) -> int:
        """The most bins that one feature has."""
        return self._data.max_bins

    @property
    def is_sparse(self) -> bool:
        return self._data.row_ptr is not None

    @property
    def value_bits(self) -> int:
        return self._data.values.dtype[1]

    @property
    def row_ptr_bits(self) -> int:
        """0 for the dense layout."""
        return 0 if self._data.row_ptr is None else self._data.row_ptr.dtype[1]

    @property
    def values(self) -> Array:
        """Unsigned: slot numbers if sparse, else bin ids [rows, features]."""
        return Array(self._data.values)

    @property
    def row_ptr(self) -> Array | None:
        """Unsigned [rows + 1], or None for the dense layout."""
        return None if self._data.row_ptr is None else Array(self._data.row_ptr)

    @property
    def feature_offsets(self) -> Array:
        """int32 [features + 1]"""
        return Array(self._data.feature_offsets)

    @property
    def omitted_bins(self) -> Array:
        """int32 [features]: the bin of a row with no entry, or -1 if it counts nowhere."""
        return Array(self._data.omitted_bins)

    def take(self, rows: Any) -> Self:
        """A copy of the listed rows, in order, repeats kept."""
        call = Ingest(self._device, rows=indices("rows", rows))
        return self._adopt(_core.bins_take(self._handle, call.stream, call.views[0]), self._device)

    @operation
    def lookup(
        bins,
        features: Any,
        rows: Any = None,
        *,
        out: Any = None,
        unchecked: bool = False,
        _through: type[Call] = Compute,
    ) -> Any:
        """The int32 bin of a feature in each of `rows`, or in every row.

        `features` is one feature for all the rows, or one for each. The bin is -1 where the entry
        is absent and nothing is omitted.
        """
        call = _through(rows if _through.is_array(rows) else features, bins, unchecked=unchecked)
        rows, feature = call.indices("rows", rows), None
        if call.is_array(features) or isinstance(features, (list, tuple, range)):
            features = call.indices("features", features)
        else:
            features, feature = None, call.integer("features", features)
        out = call.output(bins.shape[:1] if rows is None else rows.shape, "int32", out=out)
        return call.run("lookup", rows=rows, features=features, feature=feature, out=out)

    def to_dense(self) -> Array:
        """int32 [rows, features] of bin ids, as `lookup` gives them."""
        dense = _core.allocate(self._device.context, _dtypes.CODES["int32"], self.shape)
        for runtime, view in self._lenders:
            wait_for(runtime, view.ordinal)
        _core.bins_to_dense(self._handle, 0, dense)
        _core.synchronize(self._device.context, 0)
        return Array(dense)

    def to_scipy(self) -> Any:
        """A CSR array [rows, slots] with signed indices, and a float32 1 at each stored slot."""
        from scipy.sparse import csr_array

        rows, features = self.shape
        index: Any = np.int32 if self.values.size <= np.iinfo(np.int32).max else np.int64
        slots = self.values.numpy().astype(index)
        if self.row_ptr is None:
            slots += self.feature_offsets.numpy()[:-1]
            row_ptr = np.arange(rows + 1, dtype=index) * features
        else:
            row_ptr = self.row_ptr.numpy().astype(index)
        ones = np.ones(slots.size, np.float32)
        return csr_array((ones, slots.ravel(), row_ptr), shape=(rows, self.slots))

    @operation
    def histogram(
        bins,
        values: Any = None,
        *,
        channels: Sequence[Any] | None = None,
        features: Any = None,
        rows: Any = None,
        node_offsets: Any = None,
        node_ids: Any = None,
        nodes: int | None = None,
        counts: bool = False,
        bound: Any = None,
        total_rows: int | None = None,
        out: Any = None,
        dtype: Any = None,
        unchecked: bool = False,
        _through: type[Call] = Compute,
    ) -> Any:
        """Exact sums of float32 `values` [rows, channels], as float64 [nodes, slots, channels].

        The rows are all rows (one node), the list `rows` cut at `node_offsets`, or given by a node
        id per row (-1 skips it). `nodes` defaults to the largest id plus one, which costs a wait
        for the device. `counts` appends a channel of row counts. `bound`, a number or one per
        channel, and `total_rows` fix how values are rounded: shards pass global ones. `dtype` may
        be float32. `channels` lists vectors in place of `values`, which spares stacking them.
        Features that the bool mask `features` leaves out cost no time, and are zero.
        """
        call = _through(_shapes.first_values(values, channels), bins, unchecked=unchecked)
        if channels is None:
            values = call.floats("values", values)
        else:
            channels = [call.floats(f"channels[{at}]", one) for at, one in enumerate(channels)]
        width = _shapes.channels(values) if channels is None else len(channels)
        features = None if features is None else call.input("features", features)
        rows = call.indices("rows", rows)
        offsets = call.indices("node_offsets", node_offsets)
        ids = call.indices("node_ids", node_ids)
        bound = call.each("bound", bound, width)
        if total_rows is not None:
            total_rows = call.integer("total_rows", total_rows, least=1)
        if nodes is not None:
            nodes = call.integer("nodes", nodes, least=0)
        elif out is None:
            nodes = _count_nodes(call, offsets, ids, node_ids)
        shape = 0 if nodes is None else nodes, bins.slots, width + (1 if counts else 0)
        sums = call.output(shape, "float64", dtype, out)
        if out is not None and nodes is not None and sums.shape[:1] != (nodes,):
            raise ValueError(f"nodes is {nodes}, but out has shape {list(sums.shape)}")
        return call.run(
            "histogram",
            values=values,
            channels=channels,
            features=features,
            rows=rows,
            node_offsets=offsets,
            node_ids=ids,
            bound=bound,
            total_rows=total_rows,
            counts=counts,
            out=sums,
        )

    def __repr__(self) -> str:
        layout = f"'sparse', row_ptr_bits={self.row_ptr_bits}" if self.is_sparse else "'dense'"
        return (
            f"rowbin.Bins(shape={self.shape}, slots={self.slots}, stored={self.values.size}, "
            f"layout={layout}, value_bits={self.value_bits}, device={self.device!r})"
        )


def _count_nodes(call: Call, offsets: Any, ids: Any, node_ids: Any) -> int:
    if ids is not None and not call.is_eager:
        raise ValueError("node_ids needs nodes=, as the result's shape may not depend on contents")
    if offsets is not None:
        return _shapes.segments(offsets)
    if ids is None or 0 in ids.shape or not _dtypes.name_in(ids, "node_ids").startswith("int"):
        return 1
    largest = node_ids.max() if hasattr(node_ids, "max") else np.max(node_ids)
    return max(int(largest) + 1, 1)


@operation
def histogram_bound(
    values: Any, *, out: Any = None, unchecked: bool = False, _through: type[Call] = Compute
) -> Any:
    """The default `bound` of a histogram: each channel's largest magnitude, as float32.

    Shards reduce it by max. Passing it spares each histogram a pass over all rows.
    """
    call = _through(values, unchecked=unchecked)
    values = call.floats("values", values)
    out = call.output((_shapes.channels(values),), "float32", out=out)
    return call.run("histogram_bound", values=values, out=out)
