"""`rowbin.Forest`."""

import functools
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _core, _lightgbm
from ._arguments import INT32_MAX, integer
from ._array import copy_to, rows_of, view_of_numpy
from ._binner import Binner
from ._bins import Bins
from ._calls import Compute
from ._core import View
from ._destination import on_host
from ._devices import DEVICES, HOST, Device
from ._files import FilePath, opened
from ._pieces import Pieces, is_one_piece
from ._trees import Tree, blank, require_kind, stack_on_host, trees_on_host

_VERSION = 1
_ROUTED = (*Tree._fields[:5], "value")


class Forest:
    """Trees and the binner that they were grown for: a whole model. Immutable host data.

    `trees` is a list of any sizes, or a stack. Tree i adds to class `i % classes`, whose score
    starts from `init_score`: one number, or one for each class or each output of vector leaves.
    """

    def __init__(
        self,
        binner: Binner,
        trees: Tree | Iterable[Tree],
        *,
        classes: int = 1,
        init_score: Any = 0.0,
    ) -> None:
        require_kind("binner", binner, Binner)
        self._binner, self._trees = binner, trees_on_host(trees)
        self._classes = integer("classes", classes, least=1, most=INT32_MAX)
        start = on_host("init_score", init_score).astype(np.float64)
        self._outputs: tuple[int, ...] = self._trees[0].value.shape[1:] if self._trees else ()
        if not self._trees and self._classes == 1 and start.size > 1:
            self._outputs = (start.size,)
        if self._outputs and self._classes > 1:
            raise ValueError(f"classes is {classes}, but trees with vector leaves have one class")
        scores = self._outputs or (self._classes,)
        if start.shape not in ((), scores):
            raise ValueError(
                f"init_score has shape {list(start.shape)}, but must be a number or have "
                f"{list(scores)}"
            )
        self._init_score = np.full(scores, start)
        for array in self._init_score, *(array for tree in self._trees for array in tree):
            array.flags.writeable = False
        self._stacks: dict[Device, dict[str, View]] = {}
        any_row = binner.transform(np.zeros((1, binner.features), np.float32))
        any_row.predict(stack_on_host(self._trees, self._outputs))  # which checks the trees

    @property
    def binner(self) -> Binner:
        return self._binner

    @property
    def trees(self) -> list[Tree]:
        """Of read-only NumPy arrays."""
        return list(self._trees)

    @property
    def classes(self) -> int:
        return self._classes

    @property
    def init_score(self) -> NDArray[np.float64]:
        """A score for each class, or for each output of vector leaves."""
        return self._init_score

    def _stack(self, device: Device, trees: range) -> dict[str, View]:
        """Part of a stack that starts with a tree for each class, which gives its init score.

        It comes as the fields of a call, since `Bins.predict` takes longer to make those than a
        few rows take to predict.
        """
        if device not in self._stacks:
            starts = blank((self._classes,), 2, 1, self._outputs)
            starts.value[:, 0] = self._init_score
            whole = stack_on_host(trees_on_host(starts) + self._trees, self._outputs)
            views = {f"tree.{name}": view_of_numpy(getattr(whole, name)) for name in _ROUTED}
            self._stacks[device] = {
                name: view if device.ordinal == HOST else copy_to(device, view)
                for name, view in views.items()
            }
        fields = self._stacks[device]
        if len(trees) == self._classes + len(self._trees):
            return fields
        return {name: rows_of(view, trees.start, trees.stop) for name, view in fields.items()}

    def _route(
        self,
        X: Any,
        operation: str,
        trees: range,
        shape: tuple[int, ...],
        dtype: str,
        **fields: Any,
    ) -> Any:
        """Joins what the operation gives for the bins of each piece of X."""

        def run(bins: Bins, out: View | None = None) -> Any:
            call = Compute(None, bins, unchecked=True)
            out = call.output((bins.shape[0], *shape), dtype) if out is None else out
            given = self._stack(bins._device, trees) | fields
            if operation == "leaves":
                del given["tree.value"]
            return call.run(operation, out=out, **given)

        if is_one_piece(X, math.prod(shape)):
            return run(self._binner.transform(X, layout="dense"))
        if isinstance(X, Bins):
            if not np.array_equal(self._binner.feature_offsets, X.feature_offsets.numpy()):
                raise ValueError("the bins do not have the binner's feature offsets")
            return run(X)
        pieces = Pieces(X, math.prod(shape))
        runtime = pieces.destination.runtime
        whole = pieces.destination.empty((pieces.rows, *shape), dtype)
        for first, piece in pieces:
            try:
                bins = self._binner.transform(piece, layout="dense" if pieces.is_dense else "auto")
            except ValueError as error:
                if first:
                    error.add_note(f"Rows are counted from row {first} of X.")
                raise
            end = first + bins.shape[0]
            if pieces.is_frame:
                whole.resize((end, *shape), refcheck=False)
            run(bins, rows_of(runtime.view_of_new(whole), first, end))
            _core.synchronize(bins._device.context, 0)
            del bins  # before the next are made
        return runtime.result(whole)

    def predict(self, X: Any, *, trees: int | None = None) -> Any:
        """Float64 scores of whatever `Binner.transform` takes, or of `Bins`.

        They are [rows], [rows, classes] or [rows, outputs]. `trees` counts only the first so many.
        """
        most = len(self._trees)
        count = most if trees is None else integer("trees", trees, least=0, most=most)
        shape = self._outputs or ((self._classes,) if self._classes > 1 else ())
        counted = range(self._classes + count)
        return self._route(X, "predict", counted, shape, "float64", classes=self._classes)

    def leaves(self, X: Any) -> Any:
        """The leaf of each row in each tree, as int32 [rows, trees]."""
        own = range(self._classes, self._classes + len(self._trees))
        return self._route(X, "leaves", own, (len(own),), "int32")

    def state(self) -> dict[str, NDArray[Any]]:
        """All of it as named arrays, with the trees stacked."""
        stacked = stack_on_host(self._trees, self._outputs)
        return {
            **self._binner.state(),
            "forest_version": np.array(_VERSION, np.int64),
            "forest_classes": np.array(self._classes, np.int64),
            "forest_init_score": self._init_score,
            **{f"tree_{name}": array for name, array in stacked._asdict().items()},
        }

    @classmethod
    def from_state(cls, arrays: Mapping[str, Any]) -> Self:
        """Validates and copies what `state` gave. Other names are passed over."""

        def part(name: str) -> Any:
            if name not in arrays:
                raise ValueError(f"it lacks {name}, so it is not a forest")
            return arrays[name]

        if (version := integer("forest_version", part("forest_version"), least=1)) > _VERSION:
            raise _core.StateError(
                f"forest_version is {version}, but rowbin {_core.RELEASE} reads up to {_VERSION}; "
                "upgrade rowbin"
            )
        return cls(
            Binner.from_state(arrays),
            Tree._make(part(f"tree_{name}") for name in Tree._fields),
            classes=part("forest_classes"),
            init_score=part("forest_init_score"),
        )

    def save(self, path: FilePath) -> None:
        """Writes one safetensors file. An old one stays whole until the new one is on disk."""
        views = tuple((name, view_of_numpy(array)) for name, array in self.state().items())
        _core.digest_and_save(DEVICES[HOST].context, views, os.fsencode(path))

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Opens and checks a saved forest. Its trees all have the size of the largest."""
        with opened(path) as arrays:
            return cls.from_state(arrays)

    def to_lightgbm(self) -> str:
        """LightGBM's model text, for `lightgbm.Booster(model_str=...)`. It gives raw scores."""
        if self._outputs:
            raise ValueError("the trees have vector leaves, which LightGBM's format cannot hold")
        return _lightgbm.model_text(self._binner, self._trees, self._init_score)

    def __reduce__(self) -> tuple[Any, ...]:
        make = functools.partial(type(self), classes=self._classes, init_score=self._init_score)
        return make, (self._binner, self._trees)

    def __repr__(self) -> str:
        return f"rowbin.Forest({self._binner!r}, trees={len(self._trees)}, classes={self._classes})"
