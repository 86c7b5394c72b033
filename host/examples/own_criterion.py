"""A learner with its own split criterion, from the steps: an uplift tree.

It parts the rows by how much a treatment helps them, which no gradient expresses.
"""

import numpy as np

import rowbin

DEPTH, LEAST_ROWS = 2, 100

random = np.random.default_rng(0)
X = random.normal(size=(20_000, 6))
treated = random.random(len(X)) < 0.5
true_uplift = 2.0 * ((X[:, 1] > 0.5) & (X[:, 4] < 0))
outcome = 3 * np.sign(X[:, 0]) + treated * true_uplift + random.normal(size=len(X))

binner = rowbin.Binner.fit(X, max_bin=63)
bins, offsets = binner.transform(X), binner.feature_offsets
channels = [np.float32(c) for c in (outcome * treated, treated, outcome * ~treated, ~treated)]
feature_of = np.repeat(np.arange(binner.features), np.diff(offsets))  # each slot's


def uplift(sums: np.ndarray) -> np.ndarray:
    means = sums[..., ::2] / np.maximum(sums[..., 1::2], 1)
    return np.asarray(means[..., 0] - means[..., 1])


def best_splits(sums: np.ndarray) -> rowbin.Splits:
    """Each node's threshold with the most different uplifts on its two sides."""
    left = np.concatenate([part.cumsum(1) for part in np.split(sums, offsets[1:-1], 1)], 1)
    right = left[:, -1:] - left
    left_rows, right_rows = (side[..., 1::2].min(-1) for side in (left, right))
    weight = left_rows * right_rows / np.maximum(left_rows + right_rows, 1)
    gain = weight * (uplift(left) - uplift(right)) ** 2
    gain[np.minimum(left_rows, right_rows) < LEAST_ROWS] = 0
    slot = gain.argmax(1)
    feature = np.where(gain.max(1) > 0, feature_of[slot], -1)
    return rowbin.Splits(feature, slot - offsets[feature_of[slot]], np.full((len(sums), 1), -1))


levels, rows, node_offsets = [], None, None
for _ in range(DEPTH):
    sums = bins.histogram(channels=channels, rows=rows, node_offsets=node_offsets)
    levels.append(best_splits(sums))
    rows, node_offsets = bins.partition(levels[-1], rows, node_offsets)

sums = bins.histogram(channels=channels, rows=rows, node_offsets=node_offsets)
tree = rowbin.Tree.from_levels(levels, uplift(sums[:, : offsets[1]].sum(1)))
error = np.mean(abs(bins.predict(tree) - true_uplift))
print(f"splits on features {tree.feature.tolist()}; mean error {error:.3f}")
