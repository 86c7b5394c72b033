"""Each query's order, NDCG and LambdaRank."""

from collections.abc import Iterable
from typing import Any

from ._arguments import INT32_MAX, integer
from ._calls import Compute
from ._operations import Call, operation

CUTOFFS = (1, 3, 5, 10)


def _count_between(offsets: Any) -> Any:
    if offsets is None:
        raise TypeError("offsets is None, but must hold where each segment begins, and the end")
    if len(offsets.shape) != 1 or not offsets.shape[0]:
        raise ValueError(f"offsets has shape {list(offsets.shape)}, but must be [segments + 1]")
    return offsets.shape[0] - 1


def _judged(call: Call, scores: Any, labels: Any, offsets: Any, gains: Any) -> dict[str, Any]:
    """The fields that NDCG and LambdaRank share."""
    gains = None if gains is None else [float(gain) for gain in gains]
    if gains is not None and not gains:
        raise ValueError("gains is empty, but must list each label's gain")
    return {
        "scores": call.input("scores", scores),
        "labels": call.input("labels", labels),
        "offsets": call.input("offsets", offsets),
        "gains": gains,
    }


@operation
def best_first(
    x: Any,
    *,
    offsets: Any,
    top: int | None = None,
    out: Any = None,
    dtype: Any = None,
    unchecked: bool = False,
    _through: type[Call] = Compute,
) -> Any:
    """The positions in the vector x of each segment between two `offsets`, best first.

    The order is that of `is_max`: NaN first, and ties to the lower index. With `top` the result is
    [segments, top], padded with -1. `dtype` is int64 or int32.
    """
    call = _through(x, unchecked=unchecked)
    x, offsets = call.input("x", x), call.indices("offsets", offsets)
    segments = _count_between(offsets)
    shape = x.shape if top is None else (segments, call.integer("top", top, least=0))
    positions = call.output(shape, call.index_dtype, dtype, out)
    if out is not None and tuple(positions.shape) != tuple(shape):  # C reads `top` off the shape
        raise ValueError(f"out has shape {list(positions.shape)}, but must have {list(shape)}")
    return call.run("best_first", x=x, offsets=offsets, out=positions)


def _ndcg_fields(call: Call, judged: dict[str, Any], at: int | Iterable[int]) -> dict[str, Any]:
    cutoffs = at if isinstance(at, Iterable) else [at]
    cutoffs = [min(integer("at", cutoff, least=1), INT32_MAX) for cutoff in cutoffs]
    out = call.output((_count_between(judged["offsets"]), len(cutoffs)), "float64")
    return {**judged, "at": cutoffs, "out": out}


@operation
def ndcg(
    scores: Any,
    labels: Any,
    offsets: Any,
    at: int | Iterable[int] = CUTOFFS,
    *,
    gains: Iterable[float] | None = None,
    unchecked: bool = False,
    _through: type[Call] = Compute,
) -> Any:
    """Each query's NDCG at each cutoff, as float64 [queries, len(at)]; 1 with nothing to gain.

    A label is a whole number up to 30 and gains 2^label - 1, or else is an index into `gains`.
    """
    call = _through(scores, unchecked=unchecked)
    return call.run("ndcg", **_ndcg_fields(call, _judged(call, scores, labels, offsets, gains), at))


def mean_ndcg(
    scores: Any, labels: Any, offsets: Any, weights: Any, at: Any, gains: Any, *, unchecked: bool
) -> Any:
    call = Compute(scores, unchecked=unchecked)
    fields = _ndcg_fields(call, _judged(call, scores, labels, offsets, gains), at)
    fields["query_weights"] = None if weights is None else call.input("query_weights", weights)
    return call.run("ndcg", **fields, mean=call.output((len(fields["at"]),), "float64"))[1]


@operation
def lambdarank(
    scores: Any,
    labels: Any,
    offsets: Any,
    *,
    weights: Any = None,
    truncation: int = 30,
    sigmoid: float = 1.0,
    norm: bool = True,
    gains: Iterable[float] | None = None,
    unchecked: bool = False,
    _through: type[Call] = Compute,
) -> Any:
    """The gradients and hessians of LightGBM's `lambdarank` objective, each float32 [rows].

    A pair of rows counts if one is among its query's first `truncation`. Each row's results are
    multiplied by its weight. Labels and `gains` are as for `ndcg`.
    """
    if not sigmoid > 0:
        raise ValueError(f"sigmoid is {sigmoid}, but must be positive")
    call = _through(scores, unchecked=unchecked)
    judged = _judged(call, scores, labels, offsets, gains)
    return call.run(
        "lambdarank",
        **judged,
        weights=None if weights is None else call.floats("weights", weights),
        truncation=call.integer("truncation", truncation, least=1),
        sigmoid=float(sigmoid),
        no_norm=not norm,
        gradients=call.output(judged["scores"].shape, "float32"),
        hessians=call.output(judged["scores"].shape, "float32"),
    )
