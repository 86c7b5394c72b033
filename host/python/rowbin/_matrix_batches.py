"""The sample of matrices that go by once, drawn as the plugin draws that of columns."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._binner import Binner
from ._frames import is_frame
from ._shard import Shard, join

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def _mix(x: NDArray[np.uint64]) -> NDArray[np.uint64]:
    x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return x ^ x >> np.uint64(31)


def _reservoir_places(seed: int, first: int, count: int, size: int) -> NDArray[np.int64]:
    """rb_reservoir_place, with `size` or more for a row that takes no place."""
    rows = np.arange(first, first + count, dtype=np.uint64)
    drawn = _mix(_mix(np.array([seed], np.uint64)) + rows * _GOLDEN) % (rows + np.uint64(1))
    return np.where(rows < size, rows, drawn).astype(np.int64)


def _shards(batches: Iterable[Any]) -> Iterator[tuple[int, Shard]]:
    """Each with the number of its first row."""
    first, features = 0, None
    for batch in batches:
        if is_frame(batch):
            raise TypeError("a batch is a frame, but the first is a matrix")
        shard = Shard(batch)
        if features not in (None, shard.shape[1]):
            raise ValueError(f"a batch has {shard.shape[1]} features, but the first has {features}")
        yield first, shard
        first, features = first + shard.shape[0], shard.shape[1]


def _latest(picks: list[Any], places: list[NDArray[np.int64]]) -> tuple[Any, NDArray[np.int64]]:
    """The last row to take each place."""
    taken = np.concatenate(places)
    kept, from_the_end = np.unique(taken[::-1], return_index=True)
    return Shard(join(picks)).pick(len(taken) - 1 - from_the_end), kept


def _reservoir(batches: Iterable[Any], size: int, seed: int) -> Any:
    picks, places, held = [], [], 0
    for first, shard in _shards(batches):
        place = _reservoir_places(seed, first, shard.shape[0], size)
        rows = np.flatnonzero(place < size)
        picks.append(shard.pick(rows))
        places.append(place[rows])
        held += len(rows)
        if held > 2 * size:
            pick, kept = _latest(picks, places)
            picks, places, held = [pick], [kept], len(kept)
    return _latest(picks, places)[0]


def sample_of(batches: Iterable[Any], total_rows: int, sample_rows: int | None, seed: int) -> Any:
    """`total_rows` is 0 if it is not known."""
    if not total_rows:
        return _reservoir(batches, sample_rows or 2**31, seed)
    drawn = Binner.sampled_rows(total_rows, sample_rows=sample_rows, seed=seed).astype(np.int64)
    picks, past = [], 0
    for first, shard in _shards(batches):
        past = first + shard.shape[0]
        picks.append(shard.pick(drawn[slice(*np.searchsorted(drawn, [first, past]))] - first))
    if past != total_rows:
        raise ValueError(f"total_rows is {total_rows}, but the batches hold {past}")
    return join(picks)
