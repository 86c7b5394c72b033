"""`rowbin.stage` for frames and Parquet files, whose columns have roles as a CSV file's do."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core, _frames, _pandas, _sparse_frames
from ._arrow import Arrow
from ._binner import Binner, WithClasses
from ._bins import Bins
from ._devices import Device
from ._frames import Batches
from ._metadata import Metadata
from ._names import Names

_ROLES = ("label", "weight", "query")
_FIT_OPTIONS = ("max_bin", "min_data_in_bin", "sample_rows", "seed", "absent", "max_categories")
_TRANSFORM_OPTIONS = ("layout", "value_bits", "row_ptr_bits")
_OPTIONS = (*_ROLES, "labels", "ignore", "categorical", *_FIT_OPTIONS, *_TRANSFORM_OPTIONS)


class Table(NamedTuple):
    """One that can be read again and again, some columns at a time."""

    names: Sequence[str]
    rows: int
    read: Callable[[Sequence[str]], Iterator[Arrow]]
    pandas: Any = None


def table_of(frame: Any, categorical: Any, like: Binner | None) -> Table:
    frame = _frames.native(frame)
    if _pandas.is_pandas(frame):
        listed = like._categorical[1] if like else set(_as_list(categorical))
        names = list(map(str, frame.columns))
        return Table(
            names, len(frame), lambda some: _pandas.batches(frame, set(some), listed), frame
        )
    held, rows = _frames.held(_frames.batches_of(frame))
    first, _ = _frames.peek(held)
    names = [name for name, _ in _core.arrow_describe(first)[1]] if rows else []
    numbers = {name: number for number, name in enumerate(names)}
    return Table(
        names,
        rows,
        lambda some: (_frames.select(batch, map(numbers.__getitem__, some)) for batch in held),
    )


def _as_list(columns: Any) -> list[Any]:
    if columns is None:
        return []
    return (
        list(columns)
        if isinstance(columns, Iterable) and not isinstance(columns, str)
        else [columns]
    )


class _Stager:
    def __init__(
        self, table: Table, like: Binner | None, options: dict[str, Any], notes: list[str]
    ):
        self.table, self.like, self.options, self.notes = table, like, options, notes
        self.free = dict.fromkeys(table.names)  # the columns that have no role yet
        if len(self.free) < len(table.names):
            raise ValueError("the table has two columns of one name")
        self.classes: tuple[str, ...] = ()

    def find(self, option: str, column: Any) -> str | None:
        """A test set may lack a column that the options name for its training set."""
        names = self.table.names
        if isinstance(column, str) and column in names:
            return column
        if isinstance(column, int | np.integer) and 0 <= column < len(names):
            return names[int(column)]
        if not isinstance(column, str | int | np.integer):
            raise TypeError(f"{option} is a {type(column).__name__}, but must name a column")
        if not self.like:
            raise ValueError(f"{option} names {column!r}, but there is no such column")
        self.notes.append(f"there is no column {column!r} for {option}")
        return None

    def take(self, option: str, column: Any) -> str | None:
        name = None if column is None else self.find(option, column)
        if name is not None:
            if name not in self.free:
                raise ValueError(f"{option} names {name!r}, which another option has taken")
            del self.free[name]
        return name

    def assign_roles(self) -> dict[str, str | None]:
        has_labels = self.options.get("labels") is None or self.options["labels"]
        if not (has_labels or self.like or self.options.get("label") is None):
            raise ValueError("label and labels=False contradict each other")
        roles = {role: self.take(role, self.options.get(role)) for role in _ROLES}
        for column in _as_list(self.options.get("ignore")):
            self.take("ignore", column)
        for name in [name for name in self.free if name.startswith("__index_level_")]:
            self.notes.append(f"column {name!r} is a pandas index, and is left out")
            del self.free[name]
        trained = set(self.like.column_names or ()) if self.like else set()
        spare = [name for name in self.free if name not in trained]
        if has_labels and self.options.get("label") is None and spare:
            if trained and len(spare) > 1:
                raise ValueError(
                    f"the label could be {spare[0]!r} or {spare[1]!r}; pass label= or labels=False"
                )
            roles["label"] = self.take("label", spare[0])
            self.notes.append(f"the labels are in column {spare[0]!r}")
        return roles if has_labels else roles | {"label": None}

    def column(self, name: str) -> Batches:
        return Batches(list(self.table.read([name])), self.table.rows)

    def numbers(self, role: str, name: str | None) -> NDArray[Any] | None:
        if name is None:
            return None
        column = self.column(name)
        is_text = any(_frames.columns_of(batch)[name] for batch in column.each)
        trained = self.like.class_names if self.like and role == "label" else None
        if trained:
            self.classes = trained
            reader = Binner._for_names(Names((), (trained,)))
        elif is_text and role == "label":
            reader = Binner.fit(column, sample_rows=1)
            self.classes = reader.category_names(0) or ()
            if self.like:
                self.notes.append("the training set has no classes, so they are numbered afresh")
        elif is_text:
            raise TypeError(f"column {name!r} is text, but the {role} must be numbers")
        else:
            reader = Binner.from_edges([[0]])
        numbers = reader.encode(column)[:, 0]
        if trained and len(unknown := np.flatnonzero(np.isnan(numbers))):
            raise ValueError(f"the label in row {unknown[0]} is not a class of the training set")
        return numbers

    def metadata(self, roles: dict[str, str | None], device: Device) -> Metadata:
        metadata = Metadata(self.table.rows, device=device)
        metadata.set_label(self.numbers("label", roles["label"]))
        metadata.set_weight(self.numbers("weight", roles["weight"]))
        if roles["query"] is not None:
            metadata.set_query(ids=self.column(roles["query"]))
        return metadata

    def features(self, categorical: list[str]) -> Any:
        names, frame = list(self.free), self.table.pandas
        absent = self.like.absent if self.like else self.options.get("absent") or "zero"
        if _sparse_frames.sparse_columns(frame, absent, set(categorical)):
            return frame.loc[:, [name in self.free for name in self.table.names]]
        return Batches(self.table.read(names), self.table.rows)

    def some_options(self, keys: Sequence[str]) -> dict[str, Any]:
        given = {key: self.options[key] for key in keys if key in self.options}
        return {
            key: value
            for key, value in given.items()
            if key == "sample_rows" or value not in (None, "auto")
        }


def stage_table(
    table: Table, like: Binner | None, device: Device, options: dict[str, Any], notes: list[str]
) -> tuple[Binner, Bins, Metadata]:
    if unknown := [
        key for key, value in options.items() if key not in _OPTIONS and value is not None
    ]:
        raise TypeError(f"{unknown[0]} is no option for a frame or a Parquet file")
    if table.rows == 0:
        raise ValueError("the table has no rows")
    stager = _Stager(table, like, options, notes)
    roles = stager.assign_roles()
    found = [stager.find("categorical", each) for each in _as_list(options.get("categorical"))]
    categorical = [name for name in found if name is not None and name in stager.free]
    if not stager.free:
        raise ValueError("the table has no features")
    metadata = stager.metadata(roles, device)
    binner = like or Binner.fit(
        WithClasses(stager.features(categorical), stager.classes),
        categorical=categorical,
        device=device,
        **stager.some_options(_FIT_OPTIONS),
    )
    bins = binner._transform(
        stager.features(categorical),
        notes.append,
        device=device,
        **stager.some_options(_TRANSFORM_OPTIONS),
    )
    return binner, bins, metadata
