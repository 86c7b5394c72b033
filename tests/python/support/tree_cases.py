"""Seeded data, gradients and options, which between them cover every way to grow a tree."""

from dataclasses import dataclass

import numpy as np
import tree_reference
from arrays import assert_same, on

import rowbin

CATEGORICAL = [5, 6, 7]
CHOICES = {
    "num_leaves": [2, 7, 16, 40],
    "max_depth": [1, 3, 5],
    "learning_rate": [0.3, 1.0],
    "min_data_in_leaf": [1, 5, 40],
    "min_sum_hessian_in_leaf": [0.5, 8.0],
    "min_gain_to_split": [0.2, 3.0],
    "lambda_l1": [0.3, 2.0],
    "lambda_l2": [0.5, 20.0],
    "max_delta_step": [0.7, 2.0],
    "max_cat_to_onehot": [1, 8],
    "max_cat_threshold": [1, 3],
    "cat_smooth": [1.0, 25.0],
    "cat_l2": [0.0, 2.0],
    "min_data_per_group": [1, 12],
}


def table(random, rows):
    """Every kind of column, and a target that depends on them all."""
    x = random.normal(size=(rows, 10))
    x[random.random(rows) < 0.2, 1] = np.nan
    x[random.random(rows) < 0.8, 2] = 0
    x[:, 3] = np.where(random.random(rows) < 0.75, np.nan, 0)  # two bins, and NaN's is omitted
    x[:, 4] = x[:, 4].round()
    x[:, CATEGORICAL] = random.integers(0, [3, 7, 14], (rows, 3)) * [1, 1, 5]
    x[random.random(rows) < 0.1, 6] = np.nan
    x[:, 8] = 2.5
    effects = np.sin(np.nan_to_num(x, nan=random.normal() * 3) * random.normal(size=10))
    return x, effects.sum(axis=1) + effects[:, 0] * effects[:, 7]


@dataclass
class Case:
    x: np.ndarray
    max_bin: int
    categorical: list
    grower: rowbin.Grower
    arguments: dict  # of grow

    def bins(self, device="cpu", layout="auto"):
        return self.grower.binner.transform(self.x, layout=layout, device=device)

    def grow(self, device="cpu", layout="auto", **more):
        arguments = {
            name: on(device, given) if isinstance(given, np.ndarray) else given
            for name, given in self.arguments.items()
        }
        return self.grower.grow(self.bins(device, layout), **arguments, **more)

    def expected(self):
        return tree_reference.grow(self.grower, self.bins().to_dense().numpy(), **self.arguments)


def seeded(seed, *, rows=400, like_lightgbm=False, **fixed):
    """`like_lightgbm` leaves out what it lacks, and gives gradients that both sum exactly."""
    random = np.random.default_rng(seed)

    def sometimes(share=0.3):
        return random.random() < share

    x, target = table(random, rows)
    max_bin, categorical = int(random.choice([4, 15, 40])), CATEGORICAL if sometimes(0.8) else []
    binner = rowbin.Binner.fit(x, max_bin=max_bin, categorical=categorical)
    options = {name: random.choice(some).item() for name, some in CHOICES.items() if sometimes(0.4)}
    shape = (rows, 3) if not like_lightgbm and sometimes(0.2) else (rows,)
    if len(shape) == 1 and sometimes():
        options["monotone_constraints"] = random.integers(-1, 2, 10) * ~binner.is_categorical
    arguments = {"gradients": (random.normal(size=shape).T - target).T}
    if sometimes(0.7):
        arguments["hessians"] = random.uniform(0.05, 2, shape if sometimes(0.5) else rows)
    for name, array in arguments.items():
        arguments[name] = np.float32((array * 1024).round() / 1024 if like_lightgbm else array)
    if sometimes():
        arguments["rows"] = random.integers(0, rows, rows * 3 // 4)
    if sometimes():
        arguments["features"] = random.random(10) < 0.6
    if not like_lightgbm:
        options["exact_counts"] = sometimes()
        if "hessians" in arguments and sometimes():
            arguments["hessians"][x[:, 4] > 0] = 0
        if sometimes():
            arguments |= {"bound": 1000.0, "total_rows": 2**30}
    return Case(x, max_bin, categorical, rowbin.Grower(binner, **options | fixed), arguments)


def assert_same_fields(actual, expected):
    """Of two named tuples."""
    assert type(actual) is type(expected), actual
    for name, ours, theirs in zip(expected._fields, actual, expected, strict=True):
        try:
            assert_same(ours, theirs)
        except AssertionError as error:
            error.add_note(f"in the field {name}")
            raise


def assert_same_growth(actual, expected):
    assert_same_fields(actual[0], expected[0])
    assert_same(actual[1], expected[1])


def boosted(x, target, binner, rounds, *, init_score=0.0, **options):
    """A least-squares forest, with a class for each column of the target, and its scores."""
    bins, grower = binner.transform(x), rowbin.Grower(binner, **options)
    targets = target.reshape(len(target), -1)
    scores, trees = np.full(targets.shape, init_score), []
    for _ in range(rounds):
        for ours, theirs in zip(scores.T, targets.T, strict=True):
            trees.append(grower.grow(bins, np.float32(ours - theirs), scores=ours)[0])
    forest = rowbin.Forest(binner, trees, classes=targets.shape[1], init_score=init_score)
    return forest, scores.reshape(target.shape)
