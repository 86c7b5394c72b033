"""`rowbin.stage`, `rowbin.load` and what they give."""

import contextlib
import dataclasses
import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, TypeAlias

import numpy as np

from . import _core, _frames
from ._binner import Binner
from ._bins import Bins
from ._devices import DEVICES, HOST, Device, resolve
from ._metadata import Metadata
from ._parquet import Parquet, is_parquet
from ._staged_frames import Table, stage_table, table_of
from ._stored import ingest_state

FilePath: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
_COLUMN_LISTS = ("ignore", "categorical")


@dataclasses.dataclass(frozen=True)
class Staged:
    """A dataset, ready to train on. `notes` say what was assumed or left out in reading it."""

    binner: Binner
    bins: Bins
    metadata: Metadata
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if (rows := self.bins.shape[0]) != self.metadata.rows:
            raise ValueError(f"metadata has {self.metadata.rows} rows, but the bins have {rows}")
        if not np.array_equal(self.binner.feature_offsets, self.bins.feature_offsets.numpy()):
            raise ValueError("the bins do not have the binner's feature offsets")

    def _digest_and_save(self, *path: bytes) -> str:
        arrays = {
            **_core.binner_get_state(self.binner._handle),
            **self.bins._get_state(),
            **self.metadata._snapshot().to(self.bins.device)._get_state(),
        }
        return _core.digest_and_save(self.bins._device.context, tuple(arrays.items()), *path)[0]

    @property
    def digest(self) -> str:
        """A hash of the arrays, as `rowbin stage` prints it. Names do not count."""
        return self._digest_and_save()

    def save(self, path: FilePath) -> None:
        """Writes one safetensors file. An old one stays whole until the new one is on disk."""
        self._digest_and_save(os.fsencode(path))


def _as_typed(keyword: str, value: Any) -> bytes:
    """An option's value as it would stand on the command line."""
    if isinstance(value, bool | np.bool):
        return b"yes" if value else b"no"
    if isinstance(value, bytes | os.PathLike):
        return os.fsencode(value)
    is_list = isinstance(value, Iterable) and not isinstance(value, str)
    items = [str(item) for item in (value if is_list else [value])]
    if keyword in _COLUMN_LISTS:
        items = ['"' + item.replace('"', '""') + '"' if "," in item else item for item in items]
    return ",".join(items).encode(errors="surrogateescape")


def _option_triples(options: dict[str, Any]) -> tuple[tuple[str, str, bytes], ...]:
    if options.get("sample_rows", 1) is None:  # as in Binner.fit
        options = {**options, "sample_rows": 0}
    typed = {key: _as_typed(key, value) for key, value in options.items() if value is not None}
    return tuple((key, key.replace("_", "-"), text) for key, text in typed.items() if text)


def _reader_of(file: IO[Any], options: dict[str, Any]) -> Callable[[int], bytes]:
    if isinstance(file.read(0), bytes):
        return file.read
    if options.get("encoding"):
        raise TypeError("the file is open as text, so it takes no encoding")
    return lambda room: str(file.read(room // 4)).encode(errors="surrogateescape")


def _read(
    path: Any, like: Binner | None, device: Device, options: dict[str, Any], notes: list[str]
) -> tuple[Binner, Bins, Metadata]:
    if _frames.is_frame(path):
        return stage_table(
            table_of(path, options.get("categorical"), like), like, device, options, notes
        )
    if is_parquet(path):
        file = Parquet(os.fsdecode(path))
        return stage_table(Table(file.names, file.rows, file.read), like, device, options, notes)
    if isinstance(path, str | bytes | os.PathLike):
        name, read = os.fsencode(path), None
    elif hasattr(path, "read"):
        name, read = os.fsencode(str(getattr(path, "name", "the file"))), _reader_of(path, options)
    else:
        raise TypeError(
            f"path is a {type(path).__name__}, but must be a path or an open file, or a frame"
        )
    trained = like._handle_for(device) if like else None
    fitted, bins, metadata = _core.stage(
        device.context, name, read, _option_triples(options), trained, notes
    )
    binner = like or Binner._adopt(fitted, device)
    return binner, Bins._adopt(bins, device), Metadata._adopt(metadata, device)


def stage(
    path: Any,
    *,
    like: Staged | Binner | None = None,
    device: object = "auto",
    **options: Any,
) -> Staged:
    """Reads and bins a LibSVM, LETOR, CSV or TSV file, by its path or open, a frame, or the path
    of a Parquet file.

    `like` is the training set whose bins, columns and category names apply. `options` are those of
    `rowbin stage`, which messages name in its way: `--max-bin 63` is `max_bin=63`, `--no-header` is
    `header=False`, and `--ignore a,b` is `ignore=["a", "b"]`.
    """
    binner = like.binner if isinstance(like, Staged) else like
    if not isinstance(binner, Binner | None):
        raise TypeError(f"like is {like!r}, but must be staged data or a Binner")
    target = resolve(device)
    notes: list[str] = []
    try:
        binner, bins, metadata = _read(path, binner, target, options, notes)
    except BaseException as failure:  # a note may say why it failed, or took so long
        for note in notes:
            failure.add_note(note)
        raise
    staged = Staged.__new__(Staged)  # the parts belong together, and checking would copy them
    vars(staged).update(binner=binner, bins=bins, metadata=metadata, notes=tuple(notes))
    return staged


def _check_format(header: dict[str, str]) -> None:
    version, newest = header.get("rowbin_format", ""), _core.staged_format_version()
    if not version.isdecimal() or int(version) < 1:
        raise ValueError("this safetensors file is not one that rowbin staged")
    if int(version) > newest:
        raise ValueError(
            f"it has format version {version}, but rowbin {_core.RELEASE} reads up to {newest}; "
            "upgrade rowbin"
        )


def _tensor_of(file: Any, key: str) -> Any:
    dtype = file.get_slice(key).get_dtype()
    if not re.fullmatch(r"[IU](8|16|32|64)|F(32|64)", dtype):
        raise ValueError(f"its tensor {key!r} is {dtype}, which rowbin never stores")
    return file.get_tensor(key)


def _check_digests(header: dict[str, str], arrays: dict[str, Any]) -> None:
    call, views = ingest_state(arrays, DEVICES[HOST])
    digests = _core.digest_and_save(call.device.context, views)
    for key, digest in zip(("digest", "names_digest"), digests, strict=True):
        if header.get(key) != digest:
            raise ValueError(
                f"it is damaged: its {key} is {header.get(key)!r}, but its arrays give {digest!r}"
            )


@contextlib.contextmanager
def opened(path: FilePath) -> Iterator[dict[str, Any]]:
    """The checked arrays of a saved file. What the block refuses is blamed on the file."""
    try:
        import safetensors
    except ImportError as missing:
        raise ImportError(
            "opening a saved file needs safetensors, from the extra rowbin[files]"
        ) from missing
    name = os.fsdecode(path)
    open(name, "rb").close()  # noqa: PTH123 - for the system's own error, which safetensors rewords
    try:
        with safetensors.safe_open(name, framework="numpy") as file:
            header = file.metadata() or {}
            _check_format(header)
            arrays = {key: _tensor_of(file, key) for key in file.keys()}  # noqa: SIM118
        _check_digests(header, arrays)
        yield arrays
    except safetensors.SafetensorError as fault:
        raise ValueError(f"{name}: this is not a whole safetensors file ({fault})") from None
    except (TypeError, ValueError) as fault:
        raise ValueError(f"{name}: {fault}") from None


def load(path: FilePath, device: object = "auto") -> Staged:
    """Opens and checks a file that `Staged.save` or `rowbin stage -o` wrote."""
    target = resolve(device).name
    with opened(path) as arrays:
        if "forest_version" in arrays:
            raise ValueError("it is a forest: open it with rowbin.Forest.load")
        return Staged(
            Binner.from_state(arrays),
            Bins.from_state(arrays, device=target),
            Metadata.from_state(arrays, device=target),
        )
