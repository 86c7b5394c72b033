"""`rowbin.Binner`."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from . import _core, _frames
from ._arguments import INT32_MAX, choice, integer, optional_count
from ._array import as_numpy, view_of_numpy
from ._bins import Bins
from ._devices import DEVICES, HOST, Device, Handle
from ._features import ingest_features
from ._names import Names, running_total
from ._runtimes import to_numpy
from ._stored import ingest_state

_ABSENT = {"zero": 0, "missing": _core.ABSENT_IS_MISSING}
_LAYOUTS = {"auto": _core.LAYOUT_AUTO, "sparse": _core.LAYOUT_SPARSE, "dense": _core.LAYOUT_DENSE}


class _Tables(NamedTuple):
    flags: int
    feature_offsets: NDArray[np.int32]
    edges: NDArray[np.float64]
    is_categorical: NDArray[np.bool]
    missing_bins: NDArray[np.int32]
    omitted_bins: NDArray[np.int32]


def _sampling(sample_rows: int | None, seed: int) -> tuple[int, int]:
    every_row = -1
    rows = integer("sample_rows", 0 if sample_rows is None else sample_rows, least=0) or every_row
    return rows, integer("seed", seed, least=0, most=2**64 - 1)


def _feature_number(feature: int | str, columns: Mapping[str, int], argument: str) -> int:
    if not isinstance(feature, str):
        if isinstance(feature, bool | np.bool):
            raise TypeError(f"{argument} has {feature}, but takes feature numbers or column names")
        return integer(argument, feature, least=0, most=INT32_MAX)
    if feature not in columns:
        raise ValueError(f"{argument} has {feature!r}, but no column has that name")
    return columns[feature]


class Binner:
    """Where each feature's bins begin and end. Immutable host data that serves every device."""

    # A handle belongs to the build that made it, so each build in use gets its own.
    _handles: dict[str, Handle]
    # Made on first use. Python 3.11's cached_property has a lock, which a fork could leave held.
    _kept_tables: _Tables | None = None
    _kept_names: Names | None = None
    _column_numbers: dict[str, int] | None = None

    def __init__(self) -> None:
        raise TypeError("make a Binner with Binner.fit, Binner.from_edges or Binner.from_state")

    @classmethod
    def _adopt(cls, handle: Handle, device: Device) -> Self:
        adopted = cls.__new__(cls)
        adopted._handles = {device.backend: handle}
        return adopted

    @property
    def _handle(self) -> Handle:
        return self._handles.get("cpu") or self._handles["cuda"]

    def _handle_for(self, device: Device) -> Handle:
        if device.backend not in self._handles:
            state = tuple(_core.binner_get_state(self._handle).items())
            self._handles[device.backend] = _core.binner_from_state(device.context, 0, state)
        return self._handles[device.backend]

    @classmethod
    def fit(
        cls,
        X: Any,
        *,
        max_bin: int = 255,
        min_data_in_bin: int = 3,
        sample_rows: int | None = 200_000,
        seed: int = 0,
        absent: str = "zero",
        categorical: Iterable[int | str] = (),
        device: object = None,
    ) -> Self:
        """Finds LightGBM's bins for an array, a sparse matrix, a list of rows or a data frame.

        Above `sample_rows` (None or 0: no limit) it reads only `Binner.sampled_rows`. `absent` is
        what a sparse matrix leaves out: "zero" or "missing". `categorical` lists features, by
        number or column name, whose values are categories; a frame's text columns always are.
        """
        matrix, names = _frames.named(X)
        listed = [categorical] if isinstance(categorical, int | str) else categorical
        columns = names.column_numbers()
        categories = {_feature_number(feature, columns, "categorical") for feature in listed}
        categories.update(feature for feature, named in enumerate(names.categories) if named)
        call, features = ingest_features(matrix, device)
        handle = _core.binner_fit(
            call.device.context,
            call.stream,
            choice("absent", absent, _ABSENT),
            features,
            integer("max_bin", max_bin, least=2, most=INT32_MAX),
            integer("min_data_in_bin", min_data_in_bin, least=1, most=INT32_MAX),
            *_sampling(sample_rows, seed),
            view_of_numpy(np.array(sorted(categories), np.int32)),
            names.packed(),
        )
        return cls._adopt(handle, call.device)

    @staticmethod
    def sampled_rows(
        total_rows: int, *, sample_rows: int | None = 200_000, seed: int = 0
    ) -> NDArray[np.int32]:
        """The rows, ascending, that `fit` reads. Fitting on just those gives the same binner."""
        ask = functools.partial(
            _core.binner_sample_rows,
            DEVICES[HOST].context,
            integer("total_rows", total_rows),
            *_sampling(sample_rows, seed),
        )
        rows = np.empty(ask(None), np.int32)
        ask(view_of_numpy(rows))
        return rows

    @classmethod
    def from_edges(
        cls,
        edges: Iterable[Any],
        *,
        has_missing: Any = False,
        absent: str = "zero",
        column_names: Iterable[str] = (),
    ) -> Self:
        """A binner of each feature's rising upper bounds; the last, +inf, may be left out.

        `has_missing`, a flag or one per feature, adds a last bin for NaN.
        """
        each = [to_numpy(f"edges[{feature}]", bounds) for feature, bounds in enumerate(edges)]
        for feature, bounds in enumerate(each):
            if bounds.ndim != 1:
                raise ValueError(f"edges[{feature}] has rank {bounds.ndim}, but must be a vector")
        flags = np.asarray(has_missing, np.bool)
        if flags.shape not in ((), (len(each),)):
            raise ValueError(f"has_missing has shape {list(flags.shape)} for {len(each)} features")
        handle = _core.binner_from_edges(
            DEVICES[HOST].context,
            choice("absent", absent, _ABSENT),
            view_of_numpy(running_total([len(bounds) for bounds in each])),
            view_of_numpy(np.concatenate([[], *each], dtype=np.float64)),
            view_of_numpy(np.full(len(each), flags)),
            Names(tuple(map(str, column_names))).packed(),
        )
        return cls._adopt(handle, DEVICES[HOST])

    def state(self) -> dict[str, NDArray[Any]]:
        """All of it as named, read-only arrays."""
        return {name: as_numpy(view) for name, view in _core.binner_get_state(self._handle).items()}

    @classmethod
    def from_state(cls, arrays: Mapping[str, Any]) -> Self:
        """Validates and copies what `state` gave. Other names are passed over."""
        call, views = ingest_state(arrays, DEVICES[HOST])
        return cls._adopt(_core.binner_from_state(call.device.context, 0, views), call.device)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(),)

    def transform(
        self,
        X: Any,
        *,
        layout: str = "auto",
        value_bits: int | None = None,
        row_ptr_bits: int | None = None,
        device: object = None,
    ) -> Bins:
        """Bins a matrix. A frame's columns and categories are matched by name.

        `layout` is "sparse", "dense", or "auto" for the smaller. Widths default to the narrowest.
        """
        matrix = _frames.match(X, self._names) if _frames.is_frame(X) else X
        call, features = ingest_features(matrix, device)
        handle = _core.binner_transform(
            self._handle_for(call.device),
            call.device.context,
            call.stream,
            features,
            choice("layout", layout, _LAYOUTS),
            optional_count("value_bits", value_bits, most=INT32_MAX),
            optional_count("row_ptr_bits", row_ptr_bits, most=INT32_MAX),
        )
        return Bins._adopt(handle, call.device)

    @property
    def _tables(self) -> _Tables:
        if self._kept_tables is None:
            flags, *tables = _core.binner_get_bins(self._handle)
            dtypes = ("int32", "float64", "bool", "int32", "int32")
            self._kept_tables = _Tables(flags, *map(np.frombuffer, tables, dtypes))
        return self._kept_tables

    @property
    def _names(self) -> Names:
        if self._kept_names is None:
            self._kept_names = Names.of(self._handle)
        return self._kept_names

    @property
    def features(self) -> int:
        return len(self.missing_bins)

    @property
    def slots(self) -> int:
        """The bins of all features together."""
        return len(self._tables.edges)

    @property
    def absent(self) -> str:
        return "missing" if self._tables.flags & _core.ABSENT_IS_MISSING else "zero"

    @property
    def feature_offsets(self) -> NDArray[np.int32]:
        """[features + 1]: each feature's first slot."""
        return self._tables.feature_offsets

    @property
    def is_categorical(self) -> NDArray[np.bool]:
        return self._tables.is_categorical

    @property
    def missing_bins(self) -> NDArray[np.int32]:
        """Each feature's bin for NaN, or -1 where NaN takes zero's bin."""
        return self._tables.missing_bins

    @property
    def omitted_bins(self) -> NDArray[np.int32]:
        """Each feature's bin that sparse rows do not store."""
        return self._tables.omitted_bins

    @property
    def column_names(self) -> tuple[str, ...] | None:
        return self._names.columns or None

    @property
    def class_names(self) -> tuple[str, ...] | None:
        """What each label number stands for, if it was fitted on a file with text labels."""
        return self._names.classes or None

    def _number(self, feature: int | str) -> int:
        if self._column_numbers is None:
            self._column_numbers = self._names.column_numbers()
        number = _feature_number(feature, self._column_numbers, "feature")
        if number >= self.features:
            raise ValueError(f"feature is {number}, but the binner has {self.features} features")
        return number

    def _slots_of(self, feature: int | str, *, categorical: bool) -> NDArray[np.float64]:
        number = self._number(feature)
        if self.is_categorical[number] != categorical:
            kind, method = ("numeric", "edges") if categorical else ("categorical", "categories")
            raise ValueError(f"feature {feature!r} is {kind}: ask for its {method}")
        return self._tables.edges[self.feature_offsets[number] : self.feature_offsets[number + 1]]

    def edges(self, feature: int | str) -> NDArray[np.float64]:
        """The inclusive upper bounds of a feature's numeric bins. The last is +inf."""
        edges = self._slots_of(feature, categorical=False)
        return edges[:-1] if np.isnan(edges[-1]) else edges

    def categories(self, feature: int | str) -> NDArray[np.int64]:
        """The category of each bin. Bin 0 has -1, and takes missing, rare and unseen ones."""
        return self._slots_of(feature, categorical=True).astype(np.int64)

    def category_names(self, feature: int | str) -> tuple[str, ...] | None:
        """The name of each category number, if the feature came from a text column."""
        return self._names.of_categories(self._number(feature)) or None

    def __repr__(self) -> str:
        return (
            f"rowbin.Binner(features={self.features}, categorical={self.is_categorical.sum()}, "
            f"slots={self.slots}, absent={self.absent!r})"
        )
