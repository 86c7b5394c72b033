"""Boosting under a loss of one's own, with early stopping.

The Cauchy loss, log(1 + error^2) / 2, is barely moved by outliers.
"""

import numpy as np

import rowbin

PATIENCE = 10


def loss(scores: np.ndarray, target: np.ndarray) -> float:
    return float(np.mean(np.log1p((scores - target) ** 2) / 2))


def gradients_and_hessians(scores: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The true hessian can be negative, so this is that of a parabola above the loss."""
    weights = 1 / (1 + (scores - target) ** 2)
    return (weights * (scores - target)).astype(np.float32), weights.astype(np.float32)


random = np.random.default_rng(0)
X = random.normal(size=(6000, 10))
truth = np.sin(2 * X[:, 0]) + X[:, 1] * (X[:, 2] > 0)
y = truth + 0.3 * random.standard_cauchy(len(X))
train, valid = slice(0, 4000), slice(4000, None)

binner = rowbin.Binner.fit(X[train])
bins, valid_bins = binner.transform(X[train]), binner.transform(X[valid])
grower = rowbin.Grower(binner, num_leaves=15, learning_rate=0.2)

start = np.median(y[train])
scores, valid_scores = np.full(bins.shape[0], start), np.full(valid_bins.shape[0], start)
trees: list[rowbin.Tree] = []
losses = [loss(valid_scores, y[valid])]
while len(trees) < np.argmin(losses) + PATIENCE:
    tree, _ = grower.grow(bins, *gradients_and_hessians(scores, y[train]), scores=scores)
    trees.append(tree)
    valid_scores += valid_bins.predict(tree)
    losses.append(loss(valid_scores, y[valid]))

forest = rowbin.Forest(binner, trees[: np.argmin(losses)], init_score=start)
error = np.mean(abs(forest.predict(X[valid]) - truth[valid]))
print(f"kept {len(forest.trees)} of {len(trees)} trees; mean error {error:.3f}")
