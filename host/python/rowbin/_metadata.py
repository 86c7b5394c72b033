"""`rowbin.Metadata`."""

import contextlib
import re
import threading
from collections.abc import Callable, Iterable
from typing import Any, Self

from . import _core, _ids, _ranking
from ._arguments import integer
from ._array import Array
from ._calls import Ingest, indices
from ._core import View
from ._devices import Device, Handle
from ._locks import forkable_lock
from ._runtimes import wait_for_current_streams
from ._stored import Stored

_FIELDS = {
    "label": _core.FIELD_LABEL,
    "weight": _core.FIELD_WEIGHT,
    "query_boundaries": _core.FIELD_QUERY_BOUNDARIES,
    "query_weight": _core.FIELD_QUERY_WEIGHT,
    "init_score": _core.FIELD_INIT_SCORE,
}


class Metadata(Stored):
    """Validated labels, weights, queries and init scores for `rows` rows.

    Fields take arrays of any real dtype, series and lists. A setter replaces one field, and None
    clears it. With `in_place=True` it overwrites a field of the same size at the same address, so
    arrays taken earlier see the new values. A call that fails changes nothing.
    """

    _rebuild = staticmethod(_core.metadata_from_state)

    def __init__(
        self,
        rows: int,
        *,
        label: Any = None,
        weight: Any = None,
        query_boundaries: Any = None,
        query_weight: Any = None,
        init_score: Any = None,
        device: object = None,
    ) -> None:
        call = Ingest(
            device,
            label=label,
            weight=weight,
            query_boundaries=query_boundaries,
            query_weight=query_weight,
            init_score=init_score,
        )
        self._hold(_core.metadata_create(call.device.context), call.device)
        _core.metadata_init(self._handle, call.stream, integer("rows", rows), *call.views)

    def _hold(self, handle: Handle, device: Device) -> None:
        super()._hold(handle, device)
        self._lock = forkable_lock()  # a setter needs the object to itself, and drops the GIL
        # A signal handler gets past that lock, in the middle of a call. It may read, but not set.
        self._busy = threading.Lock()

    def _reading(self) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext() if self._busy.locked() else self._busy

    def _snapshot(self) -> Self:
        with self._lock, self._reading():
            return self.from_state(self.state(), device=self._device)

    def _change(
        self, setter: Callable[..., None], call: Ingest, which: int, *, in_place: bool
    ) -> None:
        if in_place:  # queued work may have yet to read the old values
            wait_for_current_streams(self._device.ordinal)
        flags = _core.IN_PLACE if in_place else 0
        with self._lock:
            if self._busy.locked():
                raise _core.StateError(
                    "a signal handler cannot set metadata that is being set or copied"
                )
            with self._busy:
                setter(self._handle, call.stream, flags, which, *call.views)

    def _get_state(self) -> dict[str, View]:
        with self._lock:
            return _core.metadata_get_state(self._handle)

    def _info(self) -> tuple[int, int, int]:
        with self._lock:
            return _core.metadata_get_info(self._handle)

    def _get(self, field: str) -> Array | None:
        with self._lock:
            view = _core.metadata_get(self._handle, _FIELDS[field])
        return None if view is None else Array(view)

    def _set(self, field: str, array: Any, *, in_place: bool) -> None:
        call = Ingest(self._device, **{field: array})
        self._change(_core.metadata_set, call, _FIELDS[field], in_place=in_place)

    def set_label(self, label: Any, *, in_place: bool = False) -> None:
        self._set("label", label, in_place=in_place)

    def set_weight(self, weight: Any, *, in_place: bool = False) -> None:
        self._set("weight", weight, in_place=in_place)

    def set_init_score(self, init_score: Any, *, in_place: bool = False) -> None:
        """Takes [rows], [rows, classes], or a flat class-major array."""
        self._set("init_score", init_score, in_place=in_place)

    def set_query(
        self,
        boundaries: Any = None,
        *,
        sizes: Any = None,
        ids: Any = None,
        weight: Any = None,
        in_place: bool = False,
    ) -> None:
        """Takes queries in one of three forms, and perhaps a weight for each. Ids may be text."""
        forms = [
            (_core.QUERY_AS_BOUNDARIES, boundaries),
            (_core.QUERY_AS_SIZES, sizes),
            (_core.QUERY_AS_IDS, ids),
        ]
        given = [(form, queries) for form, queries in forms if queries is not None]
        if len(given) > 1:
            raise ValueError("give only one of boundaries, sizes and ids")
        form, queries = (given or forms)[0]
        names = None
        if ids is not None and (column := _ids.unless_numbers(ids)) is not None:
            queries, names = _ids.numbered(column)
        call = Ingest(self._device, queries=queries, weight=weight)
        try:
            self._change(_core.metadata_set_query, call, form, in_place=in_place)
        except ValueError as refusal:
            if names and (found := re.fullmatch(r"(query_ids\S+ is )(\d+)(, .*)", str(refusal))):
                raise ValueError(f"{found[1]}{names[int(found[2])]!r}{found[3]}") from None
            raise

    def take(self, rows: Any) -> Self:
        """A copy of the listed rows. Those of a query stay one, and must be listed together."""
        call = Ingest(self._device, rows=indices("rows", rows))
        with self._lock, self._reading():
            return self._adopt(
                _core.metadata_take(self._handle, call.stream, *call.views), self._device
            )

    @classmethod
    def concatenate(cls, parts: Iterable["Metadata"]) -> Self:
        """The rows of parts with the same fields, on the first's device. No query spans two."""
        together = [part._snapshot() for part in cls._together(parts)]
        handle = _core.metadata_concatenate(*(part._handle for part in together))
        return cls._adopt(handle, together[0]._device)

    @property
    def rows(self) -> int:
        return self._info()[0]

    @property
    def queries(self) -> int:
        """How many there are; 0 without queries."""
        return self._info()[1]

    @property
    def classes(self) -> int:
        """How many init scores a row has."""
        return self._info()[2]

    @property
    def label(self) -> Array | None:
        """float32 [rows]"""
        return self._get("label")

    @property
    def weight(self) -> Array | None:
        """float32 [rows]"""
        return self._get("weight")

    @property
    def query_boundaries(self) -> Array | None:
        """int32 [queries + 1]"""
        return self._get("query_boundaries")

    @property
    def query_weight(self) -> Array | None:
        """float32 [queries]: as given, else each query's mean row weight."""
        return self._get("query_weight")

    @property
    def init_score(self) -> Array | None:
        """float64 [rows, classes], stored class-major."""
        return self._get("init_score")

    def _labels_and_queries(self) -> tuple[Array, Array]:
        label, boundaries = self.label, self.query_boundaries
        if label is None or boundaries is None:
            lacking = "labels" if label is None else "queries"
            raise _core.StateError(f"ranking needs {lacking}, and this metadata has none")
        return label, boundaries

    def ndcg(
        self,
        scores: Any,
        at: int | Iterable[int] = _ranking.CUTOFFS,
        *,
        gains: Iterable[float] | None = None,
        unchecked: bool = False,
    ) -> Any:
        """The mean of `rowbin.ndcg` over the queries, by their weights: float64 [len(at)]."""
        return _ranking.mean_ndcg(
            scores, *self._labels_and_queries(), self.query_weight, at, gains, unchecked=unchecked
        )

    def lambdarank(self, scores: Any, **options: Any) -> Any:
        """`rowbin.lambdarank`, with these labels, queries and row weights."""
        labels, offsets = self._labels_and_queries()
        return _ranking.lambdarank(scores, labels, offsets, weights=self.weight, **options)

    def __repr__(self) -> str:
        fields = [field for field in _FIELDS if self._get(field) is not None]
        return (
            f"rowbin.Metadata(rows={self.rows}, queries={self.queries}, fields={fields}, "
            f"device={self.device!r})"
        )
