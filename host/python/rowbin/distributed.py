"""One binner, exact histograms and trees from rows sharded over a `torch.distributed` group.

The data set is the ranks' shards in rank order. Every rank makes the same calls, and what fails on
one rank raises on all.
"""

import ast
import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

import numpy as np
import torch
import torch.distributed as dist

from . import _arrow, _dtypes, _frames
from ._arguments import integer, optional_count
from ._array import Array
from ._binner import Binner, _listed
from ._bins import Bins, histogram_bound
from ._calls import Compute
from ._core import View
from ._destination import on_host
from ._devices import HOST
from ._frames import Batches
from ._grower import Grower
from ._names import Named, Names
from ._runtimes import RUNTIMES, Jax, wait_for
from ._shapes import first_values
from ._shard import FrameShard, Shard, join
from ._trees import Tree, require_kind

__all__ = ["fit", "grow", "histogram", "together"]

_Value = TypeVar("_Value")

_KEPT_ERRORS = (ValueError, TypeError, MemoryError, OSError)


class _Step:
    """A block that every rank runs. It ends with `everyones` holding each rank's `mine`."""

    def __init__(self, group: dist.ProcessGroup | None) -> None:
        self._group = group
        self.mine: Any = None
        self.everyones: list[Any] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error is not None and not isinstance(error, Exception):
            return  # an interrupt should not wait for the others
        # An exception may not survive pickling, so only its kind and its text travel.
        kind = next((kind for kind in _KEPT_ERRORS if isinstance(error, kind)), RuntimeError)
        mine = (self.mine, None, "") if error is None else (None, kind, str(error) or repr(error))
        outcomes = [mine] * dist.get_world_size(self._group)
        dist.all_gather_object(outcomes, mine, self._group)
        for rank, (value, failure, message) in enumerate(outcomes):
            if failure:
                raise failure(f"on rank {rank}: {message}") from error
            self.everyones.append(value)


def together(group: dist.ProcessGroup | None = None) -> contextlib.AbstractContextManager[object]:
    """Raises on every rank if the `with` block raises on any. The block must hold no collective."""
    return _Step(group)


def _agreed(what: str, by_rank: Sequence[_Value]) -> _Value:
    for rank, value in enumerate(by_rank):
        if value != by_rank[0]:
            raise ValueError(
                f"ranks differ in {what}: {by_rank[0]} on rank 0, but {value} on rank {rank}"
            )
    return by_rank[0]


def _categories_in(frame: Batches, categorical: list[int | str]) -> dict[str, list[Any]]:
    """Each column's distinct texts or numbers, or none if it is numeric."""
    described = [_frames.columns_of(batch) for batch in frame.each]
    found: dict[str, list[Any]] = {name: [] for name in described[0]}
    if not frame.rows:
        return found
    namer = Binner.fit(frame, categorical=categorical, sample_rows=1)
    for f in np.flatnonzero(namer.is_categorical).tolist():
        name = list(found)[f]
        names = namer.category_names(f)
        if names is None:
            alone = Batches([_frames.select(batch, [f]) for batch in frame.each], frame.rows)
            found[name] = np.unique(Binner.from_edges([()]).encode(alone)).tolist()
        elif any(columns[name] for columns in described):
            found[name] = list(names)
        else:
            found[name] = [
                float(each) if "inf" in each else ast.literal_eval(each) for each in names
            ]
    return found


def _namer(shards: list[dict[str, list[Any]]], categorical: list[int | str]) -> Binner:
    """One whose names are those of a frame that holds every shard's rows."""
    merged = {
        name: [each for shard in shards for each in shard[name] if each == each]
        for name in shards[0]
    }
    rows = max(1, *map(len, merged.values()))
    columns = [
        _arrow.coded(name, np.arange(rows) % len(values), _arrow.dictionary(values))
        if values
        else _arrow.column(name, np.zeros(rows))
        for name, values in merged.items()
    ]
    frame = Batches([_arrow.batch(columns, rows)], rows)
    return Binner.fit(frame, categorical=categorical, sample_rows=1)


def _with_names(
    X: Any, categorical: list[int | str], group: dist.ProcessGroup | None
) -> tuple[Any, Binner | None]:
    """A frame is held, and comes with a binner that numbers categories as all ranks do."""
    with _Step(group) as found:
        if _frames.is_frame(X):
            X = _frames.held(_frames.batches_of(X, categorical=categorical))
        if not isinstance(X, Batches):
            found.mine = {}
        elif X.each:  # an empty stream has no batch to name its columns
            found.mine = _categories_in(X, categorical)
    shards = [shard for shard in found.everyones if shard is not None]
    if not (shards and _agreed("column names", [list(shard) for shard in shards])):
        return X, None
    with _Step(group):
        namer = _namer(shards, categorical)
    return X, namer


def fit(
    X: Any,
    *,
    group: dist.ProcessGroup | None = None,
    sample_rows: int | None = 200_000,
    seed: int = 0,
    **options: Any,
) -> Binner:
    """What `Binner.fit` gives for all ranks' rows. Only the sample travels, to the first rank."""
    listed = options["categorical"] = _listed(options.get("categorical", ()))
    (X, namer), rank = _with_names(X, listed, group), dist.get_rank(group)
    names = namer._names if namer else Names()
    with _Step(group) as described:
        shard = FrameShard(X, namer) if namer else Shard(X)
        described.mine = (*shard.shape, (sample_rows, seed))
    rows, features, sampling = zip(*described.everyones, strict=True)
    _agreed("their number of features", features)
    _agreed("sample_rows and seed", sampling)

    with _Step(group):
        sampled = Binner.sampled_rows(sum(rows), sample_rows=sample_rows, seed=seed)
        sampled = sampled - np.int64(sum(rows[:rank]))
        sample = shard.pick(sampled[(sampled >= 0) & (sampled < rows[rank])])
    samples = [sample] * len(rows)
    dist.gather_object(sample, samples if rank == 0 else None, group=group, group_dst=0)

    with _Step(group) as fitted:
        if rank == 0:
            fitted.mine = Binner.fit(Named(join(samples), names), sample_rows=None, **options)
    binner: Binner = fitted.everyones[0]
    return binner


def _measured(name: str, values: Any) -> list[float]:
    """Each channel's bound."""
    try:
        return list(on_host(name, histogram_bound(values)).tolist())
    except (TypeError, ValueError) as error:
        raise type(error)(str(error).replace("values", name, 1)) from None


def _bounds_of_channels(values: Any, channels: Sequence[Any] | None) -> list[float]:
    first_values(values, channels)
    if channels is None:
        return _measured("values", values)
    return [bound for at, one in enumerate(channels) for bound in _measured(f"channels[{at}]", one)]


def _whole_scale(
    bins: Bins,
    values: Any,
    channels: Sequence[Any] | None,
    bound: Any,
    total_rows: int | None,
    group: dist.ProcessGroup | None,
) -> tuple[Any, int]:
    """Fills in the defaults of one process that held every shard."""
    if bound is not None and total_rows is not None:
        return bound, total_rows
    with _Step(group) as measured:
        measured.mine = (
            _bounds_of_channels(values, channels) if bound is None else [],
            bins.shape[0],
        )
    bounds, rows = zip(*measured.everyones, strict=True)
    _agreed("their number of channels", [len(theirs) for theirs in bounds])
    return (
        np.max(bounds, axis=0).tolist() if bound is None else bound,
        max(sum(rows), 1) if total_rows is None else total_rows,
    )


def _outside_jax(name: str, values: Any, dtype: str, ordinal: int) -> Any:
    """JAX's values as a `rowbin.Array`: JAX may keep no float64, and lets nothing be rewritten."""
    runtime = RUNTIMES[type(values)]
    if not isinstance(runtime, Jax):
        return values
    runtime.require_kept(dtype)
    view = runtime.view(name, values)
    wait_for(runtime, ordinal)
    return Array(view)


def _all_reduce(sums: Any, result: Any, ordinal: int, group: dist.ProcessGroup | None) -> None:
    """Adds up the ranks' `sums` into `result`, which may be the same array."""
    # Torch makes its stream wait for an array that it takes, but nothing waits for torch.
    total = torch.from_dlpack(sums)
    # Every partial sum is exact in float64, so the order of the reduction does not matter.
    dist.all_reduce(total, group=group)
    if result is not sums:
        torch.from_dlpack(result).copy_(total)
    if not isinstance(result, torch.Tensor):
        wait_for(RUNTIMES[torch.Tensor], ordinal)


def histogram(
    bins: Bins,
    values: Any = None,
    *,
    group: dist.ProcessGroup | None = None,
    channels: Sequence[Any] | None = None,
    features: Any = None,
    rows: Any = None,
    node_offsets: Any = None,
    node_ids: Any = None,
    nodes: int | None = None,
    counts: bool = False,
    bound: Any = None,
    total_rows: int | None = None,
    dtype: Any = None,
    unchecked: bool = False,
) -> Any:
    """What `Bins.histogram` gives for all ranks' rows. Row numbers are the shard's own.

    With `unchecked`, `bound` and `total_rows`, nothing but the sums is exchanged, so an error on
    one rank leaves the others waiting.
    """
    bound, total_rows = _whole_scale(bins, values, channels, bound, total_rows, group)
    summed, ordinal = _Step(group), bins._device.ordinal
    with contextlib.nullcontext() if unchecked else summed:
        wanted = _dtypes.name_of("float64" if dtype is None else dtype)
        if wanted not in ("float32", "float64"):
            raise TypeError(f"dtype is {wanted}, but must be float32 or float64")
        if node_ids is not None and nodes is None:
            raise ValueError("node_ids needs nodes=, as a shard may lack the last node")
        runtime = RUNTIMES[type(first_values(values, channels))]
        if channels is None:
            values = _outside_jax("values", values, wanted, ordinal)
        else:
            channels = [
                _outside_jax(f"channels[{at}]", one, wanted, ordinal)
                for at, one in enumerate(channels)
            ]
        sums = bins.histogram(
            values,
            channels=channels,
            features=features,
            rows=rows,
            node_offsets=node_offsets,
            node_ids=node_ids,
            nodes=nodes,
            counts=counts,
            bound=bound,
            total_rows=total_rows,
            unchecked=unchecked,
        )
        result = sums
        if wanted != "float64":
            result = RUNTIMES[type(sums)].empty(tuple(sums.shape), wanted, ordinal)
        if not unchecked:
            limits = bound.tolist() if hasattr(bound, "tolist") else bound
            mask = () if features is None else (on_host("features", features).tolist(),)
            summed.mine = tuple(sums.shape), limits, total_rows, *mask
    if not unchecked:
        _agreed("the histogram's shape, bound, total_rows or features", summed.everyones)
    _all_reduce(sums, result, ordinal, group)
    return runtime.result(result)


def _bounds_of_shard(gradients: Any, hessians: Any) -> list[float]:
    """Each output's gradients', then each one's hessians'."""
    first = _measured("gradients", gradients)
    second = [1.0] if hessians is None else _measured("hessians", hessians)
    return [*first, *np.resize(second, len(first)).tolist()]


def _as_current(ordinal: int, stream: int) -> contextlib.AbstractContextManager[object]:
    """Makes any runtime's stream torch's current one, which collectives keep order with."""
    if ordinal == HOST:
        return contextlib.nullcontext()
    cuda = torch.cuda
    chosen = cuda.ExternalStream(stream, ordinal) if stream else cuda.default_stream(ordinal)
    current: contextlib.AbstractContextManager[object] = cuda.stream(chosen)
    return current


def _grow_in_step(grow: Callable[..., _Value], group: dist.ProcessGroup | None) -> _Value:
    """A rank that fails says so in place of the first sum, or after the last."""
    has_begun = is_summing = False

    def sum_across(view: View, stream: int) -> None:
        nonlocal has_begun, is_summing
        is_summing = True
        if not has_begun:
            with _Step(group):
                has_begun = True
        with _as_current(view.ordinal, stream):
            dist.all_reduce(torch.from_dlpack(Array(view)), group=group)
        is_summing = False

    class Summing(Compute):
        def run(self, operation: str, /, **fields: Any) -> Any:
            return super().run(operation, **fields, sum_across=sum_across)

    try:
        grown = grow(_through=Summing)
    except Exception as error:
        if not is_summing:
            with _Step(group):
                if "another shard" not in str(error):  # whose own message says more
                    raise
        raise
    with _Step(group):
        return grown


def grow(
    grower: Grower,
    bins: Bins,
    gradients: Any,
    hessians: Any = None,
    *,
    group: dist.ProcessGroup | None = None,
    features: Any = None,
    seed: int = 0,
    bound: Any = None,
    total_rows: int | None = None,
    histogram_bytes: int | None = None,
    **options: Any,
) -> tuple[Tree, Any]:
    """The tree that `Grower.grow` gives for all ranks' rows, and the leaves of this rank's.

    `rows` and `scores` are the shard's own. The smallest `histogram_bytes` given serves all.
    """
    with _Step(group) as described:
        require_kind("grower", grower, Grower)
        require_kind("bins", bins, Bins)
        common = {
            "their growers": (hash(grower), repr(grower)),
            "their outputs": list(np.shape(gradients)[1:]),
            "features": None if features is None else on_host("features", features).tolist(),
            "seed": integer("seed", seed, most=2**64 - 1),
            "bound": None if bound is None else on_host("bound", bound).tolist(),
            "total_rows": optional_count("total_rows", total_rows),
        }
        bounds = _bounds_of_shard(gradients, hessians) if bound is None else []
        cap = optional_count("histogram_bytes", histogram_bytes)
        described.mine = common, bounds, bins.shape[0], cap
    commons, all_bounds, rows, caps = zip(*described.everyones, strict=True)
    for what in common:
        _agreed(what, [theirs[what] for theirs in commons])
    options |= {
        "features": features,
        "seed": seed,
        "bound": np.max(all_bounds, axis=0).tolist() if bound is None else bound,
        "total_rows": total_rows or max(sum(rows), 1),
        "histogram_bytes": min(filter(None, caps), default=None),
    }
    return _grow_in_step(
        functools.partial(grower.grow, bins, gradients, hessians, **options), group
    )
