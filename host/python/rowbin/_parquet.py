"""A Parquet file as batches, through pyarrow."""

import importlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from . import _frames
from ._arrow import Arrow

_BATCH_VALUES = 1 << 22


def is_parquet(path: Any) -> bool:
    """By its first bytes, which are not taken from a pipe."""
    if not isinstance(path, str | bytes | os.PathLike):
        return False
    file = Path(os.fsdecode(path))
    if not file.is_file():
        return False
    with file.open("rb") as opened:
        head = opened.read(5)
    return head[:4] == b"PAR1" and head[4:] < b"\x20" and head[4:] not in b"\t\n\r"  # not a word


class Parquet:
    def __init__(self, file: Any) -> None:
        try:
            parquet = importlib.import_module("pyarrow.parquet")
        except ImportError as missing:
            raise ImportError("Parquet needs pyarrow, from the extra rowbin[parquet]") from missing
        self._file = parquet.ParquetFile(file, pre_buffer=False, buffer_size=1 << 16)
        self.rows: int = self._file.metadata.num_rows
        self.names: list[str] = self._file.schema_arrow.names

    def read(self, names: Sequence[str]) -> Iterator[Arrow]:
        rows = max(_BATCH_VALUES // len(names), 1 << 10)
        for group in range(self._file.num_row_groups):
            for batch in self._file.iter_batches(rows, row_groups=[group], columns=names):
                yield from _frames.arrays_of(batch.select(names))
