"""`rowbin.Binner`."""

import functools
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from . import _core, _frames, _sparse_frames
from ._arguments import INT32_MAX, choice, integer, optional_count
from ._array import as_numpy, view_of_numpy
from ._bins import Bins, layout_options
from ._calls import Ingest
from ._devices import DEVICES, HOST, Device, Handle, resolve
from ._features import Features, features_past_ids, with_features
from ._frames import Batches
from ._names import Named, Names, running_total
from ._pandas import TimesAsText
from ._runtimes import to_numpy
from ._stored import ingest_state

_ABSENT = {"zero": 0, "missing": _core.ABSENT_IS_MISSING}
_SPELLED_TIME = re.compile(r"-?\d+(-\d\d-|:| days)")
_LEAST_TO_JUDGE = 20  # values of a column, before most of them being unknown is worth a warning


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


def _listed(categorical: Iterable[int | str]) -> list[int | str]:
    return [categorical] if isinstance(categorical, int | str) else list(categorical)


def _warn(message: str) -> None:
    """Blames the first caller outside the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def _tell_of_large_ids(features: list[int], tell: Callable[[str], None]) -> None:
    for feature in features:
        tell(f"feature {feature} has ids of 2^31 or more, which take bin 0; a frame names them")


class WithClasses(NamedTuple):
    """What to fit on, and the names of the labels for the binner to carry."""

    features: Any
    classes: tuple[str, ...]


class Binner:
    """Where each feature's bins begin and end. Immutable host data that serves every device."""

    # A handle belongs to the build that made it, so each build in use gets its own.
    _handles: dict[str, Handle]
    # Made on first use. Python 3.11's cached_property has a lock, which a fork could leave held.
    _kept_tables: _Tables | None = None
    _kept_names: Names | None = None
    _kept_numbers: dict[str, int] | None = None
    _kept_categorical: tuple[NDArray[np.intp], set[object]] | None = None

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
        max_categories: int | None = None,
        device: object = None,
    ) -> Self:
        """Finds LightGBM's bins for an array, a sparse matrix, a list of rows or a data frame.

        Above `sample_rows` (None or 0: no limit) it reads only `Binner.sampled_rows`. `absent` is
        what a sparse matrix leaves out: "zero" or "missing". `categorical` lists features, by
        number or column name, whose values are categories; a frame's text columns always are.
        All but the `max_categories` commonest of a feature take bin 0.
        """
        X, classes = X if isinstance(X, WithClasses) else (X, ())
        listed = _listed(categorical)

        def options(names: Names, columns: Mapping[str, int]) -> Any:
            numbers = {_feature_number(feature, columns, "categorical") for feature in listed}
            numbers.update(feature for feature, named in enumerate(names.categories) if named)
            return (
                choice("absent", absent, _ABSENT),
                integer("max_bin", max_bin, least=2, most=INT32_MAX),
                integer("min_data_in_bin", min_data_in_bin, least=1, most=INT32_MAX),
                *_sampling(sample_rows, seed),
                view_of_numpy(np.array(sorted(numbers), np.int32)),
                names._replace(classes=classes).packed(),
                optional_count("max_categories", max_categories),
            )

        if sparse := _sparse_frames.sparse_columns(X, absent, set(listed)):
            X = cls._with_sparse_columns(X, sparse, listed)
        if _frames.is_frame(X):
            target, rows = resolve(device), _frames.row_count(X)
            first, batches = _frames.peek(_frames.batches_of(X, categorical=set(listed)))
            if first is None:
                raise ValueError("the table has no rows, but a fit needs at least one row")
            columns = {name: c for c, (name, _) in enumerate(_core.arrow_describe(first)[1])}
            del first
            handle = _core.binner_fit_columns(
                target.context, (batches, rows), options(Names(), columns)
            )
            return cls._adopt(handle, target)

        matrix, names = X if isinstance(X, Named) else (X, Names())

        def fit_matrix(call: Ingest, x: Features) -> tuple[Handle, Device]:
            chosen = options(names, names.column_numbers())
            handle = _core.binner_fit(call.device.context, call.stream, x, chosen)
            sampled = functools.partial(cls.sampled_rows, sample_rows=sample_rows, seed=seed)
            _tell_of_large_ids(features_past_ids(x, as_numpy(chosen[5]), sampled), _warn)
            return handle, call.device

        return cls._adopt(*with_features(matrix, device, fit_matrix))

    @classmethod
    def _with_sparse_columns(
        cls, frame: Any, sparse: dict[str, Any], listed: list[int | str]
    ) -> Named:
        """The frame as CSR. A fit of the other columns alone names their categories."""
        names = tuple(map(str, frame.columns))
        columns = Names(names).column_numbers()
        numbers = {_feature_number(feature, columns, "categorical") for feature in listed}
        others = [name for name in names if name not in sparse]
        if not others:
            return Named(_sparse_frames.as_csr(names, sparse, len(frame), {}), Names(names))
        dense = frame.iloc[:, [columns[name] for name in others]]
        chosen = [name for name in others if columns[name] in numbers]
        namer = cls.fit(dense, categorical=chosen, sample_rows=1)
        values = dict(zip(others, namer.encode(dense).T, strict=True))
        categories = tuple(
            () if name in sparse else namer.category_names(name) or () for name in names
        )
        csr = _sparse_frames.as_csr(names, sparse, len(frame), values)
        return Named(csr, Names(names, categories))

    @classmethod
    def _for_names(cls, names: Names) -> Self:
        """One that serves `encode` alone. Its rows give each feature bins, so that kinds count."""
        rows = [[0 if named else row for named in names.categories] for row in (0, 1)]
        return cls.fit(Named(np.array(rows), names), min_data_in_bin=1)

    @classmethod
    def fit_batches(
        cls, batches: Iterable[Any], *, total_rows: int | None = None, **options: Any
    ) -> Self:
        """`fit` for rows that come as frames or matrices, one after another, and go by once.

        With `total_rows` it gives the binner of the whole. Without, the sample is another, which
        follows from the seed and not from where batches end.
        """
        from ._matrix_batches import sample_of  # which needs this class

        rows = optional_count("total_rows", total_rows)
        first, batches = _frames.peek(batches)
        if first is None:
            raise ValueError("batches is empty, but a fit needs at least one row")
        are_frames = _frames.is_frame(first)
        del first
        if are_frames:
            listed = options["categorical"] = _listed(options.get("categorical", ()))
            return cls.fit(
                Batches(_frames.chained(batches, categorical=set(listed)), rows), **options
            )
        size, seed = _sampling(options.get("sample_rows", 200_000), options.get("seed", 0))
        sample = sample_of(batches, rows, max(size, 0), seed)
        options["sample_rows"] = None
        return cls.fit(sample, **options)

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
        return self._transform(
            X, _warn, layout=layout, value_bits=value_bits, row_ptr_bits=row_ptr_bits, device=device
        )

    def _transform(
        self, X: Any, tell: Callable[[str], None], device: object = None, **widths: Any
    ) -> Bins:
        layout = layout_options(**widths)
        if _frames.is_frame(X):
            if (csr := self._sparse_form(X)) is None:
                return self._transform_frame(X, tell, resolve(device), layout)
            X = csr

        def transform_matrix(call: Ingest, x: Features) -> Bins:
            binner = self._handle_for(call.device)
            handle = _core.binner_transform(binner, call.device.context, call.stream, x, layout)
            _tell_of_large_ids(features_past_ids(x, self._categorical[0]), tell)
            return Bins._adopt(handle, call.device)

        return with_features(X, device, transform_matrix)

    def _batches_of(self, frame: Any) -> tuple[Any, int]:
        batches = _frames.batches_of(frame, self._column_numbers, self._categorical[1])
        return batches, _frames.row_count(frame)

    def _transform_frame(
        self, frame: Any, tell: Callable[[str], None], device: Device, layout: tuple[int, int, int]
    ) -> Bins:
        batches, rows = self._batches_of(frame)
        bin_columns = functools.partial(
            _core.binner_transform_columns, self._handle_for(device), device.context
        )
        if 0 < rows < _LEAST_TO_JUDGE:
            return Bins._adopt(bin_columns((batches, rows), layout), device)
        present, unknown = np.empty((2, self.features), np.int64)
        handle = bin_columns(
            (batches, rows, view_of_numpy(present), view_of_numpy(unknown)), layout
        )
        for f in np.flatnonzero((present >= _LEAST_TO_JUDGE) & (2 * unknown > present)).tolist():
            tell(
                f"column {self._names.columns[f] if self._names.columns else f!r} has "
                f"{unknown[f]} unknown values among {present[f]}, which take bin 0"
            )
        return Bins._adopt(handle, device)

    def _sparse_form(self, frame: Any) -> Any:
        """The frame as CSR if that suits it, else None."""
        sparse = _sparse_frames.sparse_columns(frame, self.absent, self._categorical[1])
        if not sparse:
            return None
        given = [str(name) for name in frame.columns]
        names = self._names.columns or given
        if len(names) != self.features or not set(names) <= set(given):
            return None  # for the plugin to match, or to refuse
        others = [f for f, name in enumerate(names) if name not in sparse]
        values = {}
        if others:
            own = Names(
                tuple(names[f] for f in others), tuple(map(self._names.of_categories, others))
            )
            namer = self._for_names(own)
            values = dict(zip(own.columns, namer.encode(frame).T, strict=True))
        return _sparse_frames.as_csr(names, sparse, len(frame), values)

    def transform_batches(
        self, batches: Iterable[Any], *, total_rows: int | None = None, **options: Any
    ) -> Bins:
        """`transform` for rows that come as frames or matrices, one after another: one `Bins`.

        With `total_rows`, dense bins of frames are written in place rather than joined at the end.
        """
        rows = optional_count("total_rows", total_rows)
        first, batches = _frames.peek(batches)
        are_frames = first is None or _frames.is_frame(first)
        del first
        if are_frames:
            each = _frames.chained(batches, self._column_numbers, self._categorical[1])
            return self.transform(Batches(each, rows), **options)
        parts = [self.transform(batch, **options) for batch in batches]
        options.pop("device", None)
        whole = Bins.concatenate(parts, **options)
        if rows not in (0, whole.shape[0]):
            raise ValueError(f"total_rows is {rows}, but the batches hold {whole.shape[0]}")
        return whole

    def encode(self, frame: Any) -> NDArray[np.float64]:
        """The matrix [rows, features] that `transform` sees in a frame.

        Names are their categories, times are seconds, and what is missing or has no name is NaN.
        """
        if not _frames.is_frame(frame):
            raise TypeError(f"frame is a {type(frame).__name__}, but must be a frame")
        batches, rows = self._batches_of(frame)
        if not rows:
            batches, rows = self._batches_of(_frames.held(batches))
        host = DEVICES[HOST]
        return as_numpy(
            _core.binner_encode_columns(self._handle_for(host), host.context, (batches, rows))
        )

    @property
    def _column_numbers(self) -> dict[str, int]:
        if self._kept_numbers is None:
            self._kept_numbers = self._names.column_numbers()
        return self._kept_numbers

    @property
    def _categorical(self) -> tuple[NDArray[np.intp], set[object]]:
        """The categorical features' numbers, and their columns by name or else by number."""
        if self._kept_categorical is None:
            numbers = np.flatnonzero(
                as_numpy(_core.binner_get_state(self._handle)["binner_is_categorical"])
            )
            names = self._names.columns if len(numbers) else ()
            columns: set[object] = {names[f] if names else int(f) for f in numbers}
            for f in numbers.tolist() if names else ():
                for first in self._names.of_categories(f)[:1]:
                    if _SPELLED_TIME.match(first):
                        columns.add(TimesAsText(names[f], has_clock=":" in first))
            self._kept_categorical = numbers, columns
        return self._kept_categorical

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
