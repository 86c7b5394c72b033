"""Test data on either device, and plain references to hold results against."""

import numpy as np

import rowbin


def on(device, array):
    """A NumPy array as it is for the CPU, and as CuPy's for a GPU."""
    if device == "cpu":
        return np.asarray(array)
    import cupy

    return cupy.asarray(array)


def host(array):
    """Any runtime's array as NumPy's."""
    if isinstance(array, rowbin.Array):
        return array.numpy()
    if hasattr(array, "cpu"):
        return array.cpu().numpy()
    return array.get() if hasattr(array, "get") else np.asarray(array)


def assert_same(actual, expected):
    """The same shape, dtype and values."""
    np.testing.assert_array_equal(host(actual), host(expected), strict=True)


def assert_same_state(actual, expected):
    ours, theirs = actual.state(), expected.state()
    assert ours.keys() == theirs.keys()
    for name in ours:
        assert_same(ours[name], theirs[name])


def reference_argmax(x, axis=None):
    """NumPy's argmax, jointly over several axes."""
    axes = range(x.ndim) if axis is None else sorted(at % x.ndim for at in np.atleast_1d(axis))
    kept = [at for at in range(x.ndim) if at not in axes]
    return x.transpose(*kept, *axes).reshape(*(x.shape[at] for at in kept), -1).argmax(-1)


def reference_is_max(x, axis=None):
    positions = np.arange(x.size).reshape(x.shape)
    axes = range(x.ndim) if axis is None else sorted(at % x.ndim for at in np.atleast_1d(axis))
    winners = reference_argmax(x, axis)
    groups = np.moveaxis(positions, axes, range(-len(axes), 0)).reshape(*winners.shape, -1)
    return np.isin(positions, np.take_along_axis(groups, winners[..., None], -1)).astype(x.dtype)


def features(rows=500, columns=6, seed=0, zeros=0.6):
    """A float32 matrix with many zeros and ties, and NaN in its second column."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)).round(1).astype(np.float32)
    x[random.random(x.shape) < zeros] = 0
    x[random.random(rows) < 0.1, 1] = np.nan
    return x


def staged(x, **options):
    """Fits and transforms in one go."""
    return rowbin.Binner.fit(x, device=options.get("device")).transform(x, **options)
