"""`rowbin.Grower`."""

import functools
import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _core, _shapes
from ._arguments import INT32_MAX, integer, optional_count, real
from ._binner import Binner
from ._bins import Bins
from ._calls import Compute
from ._destination import on_host, require_wide
from ._devices import DEVICES, HOST, Device, Handle, PerDevice
from ._operations import Call, operation
from ._trees import DTYPES, Splits, Tree, require_kind, tree_shapes


def _constraints(given: Any, binner: Binner) -> tuple[int, ...] | None:
    if given is None:
        return None
    if isinstance(given, Mapping):
        by_number = {binner._number(feature): sign for feature, sign in given.items()}
        given = [by_number.get(feature, 0) for feature in range(binner.features)]
    listed = on_host("monotone_constraints", given)
    if listed.shape != (binner.features,):
        raise ValueError(
            f"monotone_constraints has shape {list(listed.shape)}, but the binner has "
            f"{binner.features} features"
        )
    return tuple(
        integer("monotone_constraints", sign, least=-1, most=1) for sign in listed.tolist()
    )


class Grower:
    """LightGBM's way to find splits and grow trees, for one binner's features. Immutable.

    The options are LightGBM's, with its defaults. `exact_counts` counts each bin's rows, which are
    otherwise estimated from its hessian. Growers with equal bins and options are equal.
    """

    def __init__(
        self,
        binner: Binner,
        *,
        num_leaves: int = 31,
        max_depth: int | None = None,
        learning_rate: float = 0.1,
        min_data_in_leaf: int = 20,
        min_sum_hessian_in_leaf: float = 1e-3,
        min_gain_to_split: float = 0,
        lambda_l1: float = 0,
        lambda_l2: float = 0,
        max_delta_step: float = 0,
        monotone_constraints: Any = None,
        feature_fraction_bynode: float = 1.0,
        exact_counts: bool = False,
        max_cat_to_onehot: int = 4,
        max_cat_threshold: int = 32,
        cat_smooth: float = 10,
        cat_l2: float = 10,
        min_data_per_group: int = 100,
    ) -> None:
        require_kind("binner", binner, Binner)
        count = functools.partial(integer, most=INT32_MAX)
        # In the order of rowbin_grower_options.
        options: dict[str, Any] = {
            "exact_counts": bool(exact_counts),
            "num_leaves": count("num_leaves", num_leaves, least=2),
            "max_depth": optional_count("max_depth", max_depth, most=INT32_MAX) or None,
            "learning_rate": real("learning_rate", learning_rate, positive=True),
            "min_data_in_leaf": integer("min_data_in_leaf", min_data_in_leaf),
            "min_sum_hessian_in_leaf": real("min_sum_hessian_in_leaf", min_sum_hessian_in_leaf),
            "min_gain_to_split": real("min_gain_to_split", min_gain_to_split),
            "lambda_l1": real("lambda_l1", lambda_l1),
            "lambda_l2": real("lambda_l2", lambda_l2),
            "max_delta_step": real("max_delta_step", max_delta_step),
            "feature_fraction_bynode": real(
                "feature_fraction_bynode", feature_fraction_bynode, positive=True
            ),
            "monotone_constraints": _constraints(monotone_constraints, binner),
            "max_cat_to_onehot": count("max_cat_to_onehot", max_cat_to_onehot, least=0),
            "max_cat_threshold": count("max_cat_threshold", max_cat_threshold, least=1),
            "cat_smooth": real("cat_smooth", cat_smooth, positive=True),
            "cat_l2": real("cat_l2", cat_l2),
            "min_data_per_group": integer("min_data_per_group", min_data_per_group),
        }
        self._binner, self._options = binner, options
        self._native = PerDevice.named(
            _fingerprint(binner, options), functools.partial(_create, binner, options)
        )
        # Plain numbers, which a compiler can read. Asking for them also checks the options.
        self._leaves, self._width, self._features = _core.grower_get_info(
            self._native.on(DEVICES[HOST])
        )

    @property
    def binner(self) -> Binner:
        return self._binner

    @property
    def options(self) -> dict[str, Any]:
        """Every keyword that it was made with, defaults included."""
        return dict(self._options)

    @operation
    def grow(
        grower,
        bins: Bins,
        gradients: Any,
        hessians: Any = None,
        *,
        rows: Any = None,
        features: Any = None,
        seed: int = 0,
        scores: Any = None,
        bound: Any = None,
        total_rows: int | None = None,
        histogram_bytes: int | None = None,
        unchecked: bool = False,
        _through: type[Call] = Compute,
    ) -> tuple[Tree, Any]:
        """A tree, and the int32 leaf of every row, whether or not `rows` lists it.

        `gradients` are float32 [rows], or [rows, outputs] for vector leaves. `hessians` have that
        shape or [rows], and default to 1. `features` is a bool mask, and `seed` serves
        `feature_fraction_bynode`. Each row's leaf value is added to `scores`. `bound` and
        `total_rows` are those of a histogram of the gradients and then the hessians, and
        `histogram_bytes` caps the memory for histograms.
        """
        require_kind("grower", grower, Grower)
        if bins is None or (_through.is_eager and not isinstance(bins, Bins)):
            require_kind("bins", bins, Bins)
        call = _through(gradients, bins, unchecked=unchecked)
        require_wide(call.index_dtype)
        gradients = call.floats("gradients", gradients)
        outputs = _shapes.outputs(gradients.shape[1:])
        seed = call.integer("seed", seed, least=0, most=2**64 - 1)
        fields = {
            "hessians": None if hessians is None else call.floats("hessians", hessians),
            "rows": call.indices("rows", rows),
            "features": None if features is None else call.input("features", features),
            "seed": seed if seed < 2**63 else seed - 2**64,
            "scores": None if scores is None else call.updated("scores", scores),
            "bound": call.each("bound", bound, 2 * (outputs[0] if outputs else 1)),
        }
        for name, count in ("total_rows", total_rows), ("histogram_bytes", histogram_bytes):
            fields[name] = None if count is None else call.integer(name, count, least=1)
        shapes = tree_shapes(grower._leaves, grower._width, outputs)
        for name, shape, dtype in zip(Tree._fields, shapes, DTYPES, strict=True):
            fields["tree." + name] = call.output(shape, dtype)
        fields["leaves"] = call.output((bins.shape[0],), "int32")
        *tree, leaves = call.run(
            "grow", grower=call.handle(grower._native), gradients=gradients, **fields
        )
        return Tree(*tree), leaves

    @operation
    def best_splits(
        grower,
        sums: Any,
        node_rows: Any,
        *,
        features: Any = None,
        bounds: Any = None,
        unchecked: bool = False,
        _through: type[Call] = Compute,
    ) -> Splits:
        """The best split of each node of a float64 histogram, whose nodes have `node_rows` rows.

        The channels are each output's gradients, then each one's hessians, then counts if the
        grower has `exact_counts`. `features` is a bool mask, [features] or [nodes, features].
        `bounds` is float64 [nodes, 2]: the least and greatest value under monotone constraints.
        """
        require_kind("grower", grower, Grower)
        call = _through(sums, unchecked=unchecked)
        require_wide(call.index_dtype)
        sums = call.input("sums", sums)
        fields = {
            "node_rows": call.indices("node_rows", node_rows),
            "features": None if features is None else call.input("features", features),
            "bounds": None if bounds is None else call.input("bounds", bounds),
        }
        nodes, _, channels = sums.shape if len(sums.shape) == 3 else (0, 0, 0)
        by_side = [((channels,), "float64")] * 2 + [((channels // 2,), "float64")] * 2
        routes = ((), "int32"), ((), "int32"), ((grower._width,), "int32"), ((), "float64")
        results = *routes, *by_side, ((grower._features,), "bool")
        for name, (shape, dtype) in zip(Splits._fields, results, strict=True):
            fields["splits." + name] = call.output((nodes, *shape), dtype)
        handle = call.handle(grower._native)
        return Splits(*call.run("best_splits", grower=handle, sums=sums, **fields))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Grower) and self._native.key == other._native.key

    def __hash__(self) -> int:
        return self._native.key

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), **self._options), (self._binner,)

    def __repr__(self) -> str:
        defaults = Grower.__init__.__kwdefaults__ or {}
        changed = [f"{k}={v!r}" for k, v in self._options.items() if v != defaults[k]]
        return f"rowbin.Grower({', '.join([repr(self._binner), *changed])})"


def _fingerprint(binner: Binner, options: dict[str, Any]) -> int:
    """The same in every process, so that a compiled program can name a grower by it."""
    digest = hashlib.sha256(repr((binner.features, options)).encode())
    for table in binner._tables[1:]:
        digest.update(table.tobytes())
    return int.from_bytes(digest.digest()[:8]) >> 2


def _create(binner: Binner, options: dict[str, Any], device: Device) -> Handle:
    signs = np.array(options["monotone_constraints"] or (), np.int32).tobytes()
    fields = options | {"max_depth": options["max_depth"] or 0, "monotone_constraints": signs}
    return _core.grower_create(device.context, binner._handle_for(device), *fields.values())
