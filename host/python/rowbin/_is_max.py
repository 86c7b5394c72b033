"""Is-max, argmax and fill-is-max."""

from typing import Any, TypeAlias

from . import _core, _dtypes, _shapes
from ._arguments import integer
from ._array import as_numpy
from ._calls import Compute, is_array
from ._devices import HOST

Axis: TypeAlias = int | tuple[int, ...] | None


def is_max(
    x: Any,
    axis: Axis = None,
    *,
    offsets: Any = None,
    out: Any = None,
    dtype: Any = None,
    unchecked: bool = False,
) -> Any:
    """A mask of x's shape, with a 1 at each group's largest element and 0 elsewhere.

    A group is the whole array, the elements along `axis` (one or a tuple), or a segment of a vector
    between two `offsets`. The lowest index wins a tie, and the first NaN beats everything. `dtype`
    defaults to x's, and `out` may be x itself.
    """
    call = Compute(x, unchecked=unchecked)
    view, segments = call.input("x", x), call.indices("offsets", offsets)
    mask = call.output(out, dtype, _dtypes.name_in(view, "x"), view)
    _core.is_max(call.device.context, call.stream, call.flags, view, axis, segments, mask, None)
    return call.finish(out)


def argmax(
    x: Any,
    axis: Axis = None,
    *,
    offsets: Any = None,
    keepdims: bool = False,
    out: Any = None,
    dtype: Any = None,
    unchecked: bool = False,
) -> Any:
    """The index of each winner that `is_max` marks, or -1 for an empty group.

    It counts row-major within the reduced axes; for segments it is the position in x. `dtype` is
    int64 or int32.
    """
    call = Compute(x, unchecked=unchecked)
    view, segments = call.input("x", x), call.indices("offsets", offsets)
    shape = _shapes.index_shape(view.shape, axis, segments, keepdims)
    index = call.output(out, dtype, call.index_dtype, shape)
    _core.is_max(call.device.context, call.stream, call.flags, view, axis, segments, None, index)
    return call.finish(out)


def fill_is_max(out: Any, index: Any, *, unchecked: bool = False) -> Any:
    """Writes 1 at a row-major `index` of `out` and 0 elsewhere, and returns `out`.

    `index` is an integer, or an array of one element on out's device. -1 writes only zeros.
    """
    call = Compute(out, unchecked=unchecked)
    mask = call.given_output(out)
    array = call.input("index", index) if is_array(index) else None
    if array is not None and array.ordinal == HOST and not array.shape:
        index, array = as_numpy(array), None  # a host integer, wherever `out` is
    number = integer("index", index) if array is None else 0
    _core.fill_is_max(call.device.context, call.stream, call.flags, mask, number, array)
    return call.finish(out)
