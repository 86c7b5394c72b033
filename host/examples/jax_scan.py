"""A whole boosting loop as one compiled JAX program, with gradients from `jax.grad`."""

from typing import Any

import jax
import jax.numpy as jnp

import rowbin
import rowbin.jax

jax.config.update("jax_enable_x64", True)


def loss(scores: jax.Array, counts: jax.Array) -> jax.Array:
    """Poisson's. Any sum of convex terms, one for each row, will do."""
    return jnp.sum(jnp.exp(scores) - counts * scores)


def boost(grower: rowbin.Grower, bins: Any, counts: jax.Array, key: jax.Array) -> rowbin.Tree:
    def add_tree(scores: jax.Array, key: jax.Array) -> tuple[jax.Array, rowbin.Tree]:
        gradient = jax.tree_util.Partial(jax.grad(loss), counts=counts)
        gradients, hessians = jax.jvp(gradient, (scores,), (jnp.ones_like(scores),))
        features = jax.random.bernoulli(key, 0.8, bins.shape[1:])
        tree, leaves = rowbin.jax.grow(
            grower, bins, jnp.float32(gradients), jnp.float32(hessians), features=features
        )
        return scores + tree.value[leaves], tree

    trees: rowbin.Tree = jax.lax.scan(add_tree, jnp.zeros(len(counts)), jax.random.split(key, 60))[
        1
    ]
    return trees


keys = jax.random.split(jax.random.key(0), 3)
X = jax.random.normal(keys[0], (5000, 8))
log_rate = 1 + jnp.sin(X[:, 0]) + 0.5 * (X[:, 1] > 0)
counts = jax.random.poisson(keys[1], jnp.exp(log_rate))

binner = rowbin.Binner.fit(X)
grower = rowbin.Grower(binner, num_leaves=8, max_depth=3, max_delta_step=1)
bins = rowbin.jax.from_bins(binner.transform(X))
trees = jax.jit(boost, static_argnums=0)(grower, bins, counts, keys[2])  # a stack

forest = rowbin.Forest(binner, trees)
error = jnp.mean(abs(forest.predict(X) - log_rate))
print(f"grew {len(forest.trees)} trees; mean error {error:.3f}")
