# The C extension, host/python/extension. Streams and addresses are integers.
from collections.abc import Callable
from typing import TypeAlias, final

from ._devices import Context, Handle

_Dtype: TypeAlias = tuple[int, int]  # DLPack's code and bits
_Pairs: TypeAlias = tuple[tuple[str, View | None], ...]
_Features: TypeAlias = tuple[View | None, View | None, View | None, int]
_Strings: TypeAlias = tuple[bytes, bytes]
_Names: TypeAlias = tuple[_Strings, _Strings, View | None]

RELEASE: str
ABSENT_IS_MISSING: int
FIELD_INIT_SCORE: int
FIELD_LABEL: int
FIELD_QUERY_BOUNDARIES: int
FIELD_QUERY_WEIGHT: int
FIELD_WEIGHT: int
IN_PLACE: int
LAYOUT_AUTO: int
LAYOUT_DENSE: int
LAYOUT_SPARSE: int
MAX_CHANNELS: int
QUERY_AS_BOUNDARIES: int
QUERY_AS_IDS: int
QUERY_AS_SIZES: int

class StateError(RuntimeError, ValueError): ...

@final
class View:
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in elements
    dtype: _Dtype
    address: int
    ordinal: int  # of its GPU, or -1
    read_only: bool
    def recast(
        self,
        dtype: _Dtype,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
        byte_offset: int = 0,
        /,
    ) -> View: ...
    def to_capsule(self, versioned: bool, is_copy: bool, /) -> object: ...

def view_from_capsule(capsule: object, /) -> View: ...
def can_exchange(exchange: object, /) -> bool: ...
def exchange_view(exchange: object, tensor: object, /) -> View: ...
def exchange_stream(exchange: object, ordinal: int, /) -> int: ...

# Devices
def get_verdict(candidate: int, /) -> tuple[tuple[str, str, bool, str], int]: ...
def preferred_backend() -> str: ...
def context_create(backend: str, ordinal: int, /) -> tuple[Context, int, int]: ...
def allocate(context: Context, dtype: _Dtype, shape: tuple[int, ...], /) -> View: ...
def copy(context: Context, to: int, source: int, size: int, stream: int, /) -> None: ...
def synchronize(context: Context, stream: int, /) -> None: ...

# Compute operations
def list_fields() -> list[tuple[str, str, str]]: ...
def run(
    operation: str, context: Context, stream: int, bins: Handle | None, fields: dict[str, object], /
) -> None: ...

# Metadata
def metadata_create(context: Context, /) -> Handle: ...
def metadata_init(metadata: Handle, stream: int, rows: int, /, *fields: View | None) -> None: ...
def metadata_set(
    metadata: Handle, stream: int, flags: int, field: int, array: View | None, /
) -> None: ...
def metadata_set_query(
    metadata: Handle, stream: int, flags: int, form: int, /, *queries_and_weight: View | None
) -> None: ...
def metadata_get(metadata: Handle, field: int, /) -> View | None: ...
def metadata_get_info(metadata: Handle, /) -> tuple[int, int, int]: ...
def metadata_get_state(metadata: Handle, /) -> dict[str, View]: ...
def metadata_from_state(context: Context, stream: int, arrays: _Pairs, /) -> Handle: ...

# Binners
def binner_fit(
    context: Context,
    stream: int,
    flags: int,
    features: _Features,
    max_bin: int,
    min_data_in_bin: int,
    sample_rows: int,
    seed: int,
    categorical: View,
    names: _Names,
    /,
) -> Handle: ...
def binner_sample_rows(
    context: Context, total_rows: int, sample_rows: int, seed: int, rows: View | None, /
) -> int: ...
def binner_from_edges(
    context: Context, flags: int, offsets: View, edges: View, has_missing: View, names: _Names, /
) -> Handle: ...
def binner_get_bins(binner: Handle, /) -> tuple[int, bytes, bytes, bytes, bytes, bytes]: ...
def binner_get_names(binner: Handle, /) -> tuple[_Strings, _Strings, bytes, _Strings]: ...
def binner_get_state(binner: Handle, /) -> dict[str, View]: ...
def binner_from_state(context: Context, stream: int, arrays: _Pairs, /) -> Handle: ...
def binner_transform(
    binner: Handle,
    context: Context,
    stream: int,
    features: _Features,
    layout: int,
    value_bits: int,
    row_ptr_bits: int,
    /,
) -> Handle: ...

# Bins
def bins_import(context: Context, stream: int, arrays: tuple[View | None, ...], /) -> Handle: ...
def bins_borrow(context: Context, arrays: tuple[View | int | None, ...], /) -> Handle: ...
def bins_get_row_wise_data(bins: Handle, /) -> tuple[View | None, View, View, View, int, int]: ...
def bins_get_state(bins: Handle, /) -> dict[str, View]: ...
def bins_from_state(context: Context, stream: int, arrays: _Pairs, /) -> Handle: ...
def bins_take(bins: Handle, stream: int, rows: View | None, /) -> Handle: ...
def bins_to_dense(bins: Handle, stream: int, out: View, /) -> None: ...

# Files
def stage(
    context: Context,
    name: bytes,
    read: Callable[[int], bytes] | None,
    options: tuple[tuple[str, str, bytes], ...],
    like: Handle | None,
    notes: list[str],
    /,
) -> tuple[Handle, Handle, Handle]: ...
def digest_and_save(context: Context, arrays: _Pairs, path: bytes = ..., /) -> tuple[str, str]: ...
def staged_format_version() -> int: ...
