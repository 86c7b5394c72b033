"""The names that a binner carries, to and from the form in which C holds them."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._array import view_of_numpy
from ._core import View
from ._devices import Handle


def running_total(lengths: Sequence[int]) -> NDArray[np.int64]:
    """0, then each partial sum."""
    return np.cumsum([0, *lengths], dtype=np.int64)


def _pack(strings: Sequence[str]) -> tuple[bytes, bytes]:
    encoded = [string.encode() for string in strings]
    return running_total([len(string) for string in encoded]).tobytes(), b"".join(encoded)


def _unpack(offsets: bytes, text: bytes) -> tuple[str, ...]:
    bounds = itertools.pairwise(np.frombuffer(offsets, np.int64).tolist())
    return tuple(text[start:end].decode(errors="replace") for start, end in bounds)


class Names(NamedTuple):
    """Each part is empty if it has no names."""

    columns: tuple[str, ...] = ()
    categories: tuple[tuple[str, ...], ...] = ()  # of each feature
    classes: tuple[str, ...] = ()

    @classmethod
    def of(cls, binner: Handle) -> Self:
        columns, categories, first_category, classes = _core.binner_get_names(binner)
        flat = _unpack(*categories)
        bounds = itertools.pairwise(np.frombuffer(first_category, np.int64).tolist())
        by_feature = tuple(flat[start:end] for start, end in bounds)
        return cls(_unpack(*columns), by_feature, _unpack(*classes))

    def column_numbers(self) -> dict[str, int]:
        """A repeated name stands for its first column."""
        return {name: number for number, name in reversed(list(enumerate(self.columns)))}

    def of_categories(self, feature: int) -> tuple[str, ...]:
        return self.categories[feature] if self.categories else ()

    def packed(
        self,
    ) -> tuple[tuple[bytes, bytes], tuple[bytes, bytes], View | None, tuple[bytes, bytes]]:
        flat = list(itertools.chain(*self.categories))
        first_category = view_of_numpy(running_total([len(names) for names in self.categories]))
        return (
            _pack(self.columns),
            _pack(flat),
            first_category if flat else None,
            _pack(self.classes),
        )


class Named(NamedTuple):
    """A matrix to fit on, with the names of its columns and categories."""

    matrix: Any
    names: Names
