"""Is-max, argmax and fill-is-max."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from . import _shapes
from ._arguments import integer
from ._array import as_numpy
from ._calls import Compute, is_array
from ._devices import HOST
from ._operations import Call, operation

Axis: TypeAlias = int | Sequence[int] | None


@operation
def is_max(
    x: Any,
    axis: Axis = None,
    *,
    offsets: Any = None,
    out: Any = None,
    dtype: Any = None,
    unchecked: bool = False,
    _through: type[Call] = Compute,
) -> Any:
    """A mask of x's shape, with a 1 at each group's largest element and 0 elsewhere.

    A group is the whole array, the elements along `axis` (one or a tuple), or a segment of a vector
    between two `offsets`. The lowest index wins a tie, and the first NaN beats everything. `dtype`
    defaults to x's, and `out` may be x itself.
    """
    call = _through(x, unchecked=unchecked, batches=offsets is None)
    x, offsets = call.input("x", x), call.indices("offsets", offsets)
    axes = _shapes.reduced_axes(len(x.shape), axis, offsets)
    mask = call.output_like(x, dtype, out)
    return call.run("is_max", x=x, axes=axes, no_axes=axes == [], offsets=offsets, mask=mask)


@operation
def argmax(
    x: Any,
    axis: Axis = None,
    *,
    offsets: Any = None,
    keepdims: bool = False,
    out: Any = None,
    dtype: Any = None,
    unchecked: bool = False,
    _through: type[Call] = Compute,
) -> Any:
    """The index of each winner that `is_max` marks, or -1 for an empty group.

    It counts row-major within the reduced axes; for segments it is the position in x. `dtype` is
    int64 or int32.
    """
    call = _through(x, unchecked=unchecked, batches=offsets is None)
    x, offsets = call.input("x", x), call.indices("offsets", offsets)
    axes = _shapes.reduced_axes(len(x.shape), axis, offsets)
    shape = _shapes.index_shape(x.shape, axes, offsets, keepdims)
    index = call.output(shape, call.index_dtype, dtype, out)
    return call.run("is_max", x=x, axes=axes, no_axes=axes == [], offsets=offsets, index=index)


def fill_is_max(out: Any, index: Any, *, unchecked: bool = False) -> Any:
    """Writes 1 at a row-major `index` of `out` and 0 elsewhere, and returns `out`.

    `index` is an integer, or an array of one element on out's device. -1 writes only zeros.
    """
    call = Compute(out, unchecked=unchecked)
    mask = call.updated("out", out)
    array = call.input("index", index) if is_array(index) else None
    if array is not None and array.ordinal == HOST and not array.shape:
        index, array = as_numpy(array), None  # a host integer, wherever `out` is
    number = integer("index", index) if array is None else 0
    call.run("fill_is_max", out=mask, index=number, index_array=array)
    return out
