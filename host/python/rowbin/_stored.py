"""What metadata and bins share: they live on one device, and are plain arrays."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, Self

from ._array import Array
from ._calls import Ingest
from ._core import View
from ._devices import Context, Device, Handle, resolve


def ingest_state(
    arrays: Mapping[str, Any], device: object
) -> tuple[Ingest, tuple[tuple[str, View | None], ...]]:
    call = Ingest(device, **arrays)
    return call, tuple(zip(arrays, call.views, strict=True))


class Stored(ABC):
    _handle: Handle
    _device: Device

    @classmethod
    def _adopt(cls, handle: Handle, device: Device) -> Self:
        adopted = cls.__new__(cls)
        adopted._hold(handle, device)
        return adopted

    def _hold(self, handle: Handle, device: Device) -> None:
        self._handle, self._device = handle, device

    @abstractmethod
    def _get_state(self) -> dict[str, View]: ...

    @staticmethod
    @abstractmethod
    def _rebuild(
        context: Context, stream: int, arrays: tuple[tuple[str, View | None], ...], /
    ) -> Handle: ...

    def _snapshot(self) -> Self:
        """Its present contents, in an object that nobody will change."""
        return self

    @classmethod
    def _together(cls, parts: Iterable[Any]) -> list[Self]:
        """One or more of this class, on the first's device."""
        listed = list(parts)
        if not listed:
            raise ValueError("parts is empty, but must have at least one")
        for number, part in enumerate(listed):
            if not isinstance(part, cls):
                raise TypeError(f"parts[{number}] is a {type(part).__name__}, not {cls.__name__}")
        return [part.to(listed[0]._device.name) for part in listed]

    @property
    def device(self) -> str:
        """`"cpu"` or `"cuda:N"`."""
        return self._device.name

    def state(self) -> dict[str, Array]:
        """All of it as named arrays, with no copy."""
        return {name: Array(view) for name, view in self._get_state().items()}

    @classmethod
    def from_state(cls, arrays: Mapping[str, Any], *, device: object = None) -> Self:
        """Validates and copies what `state` gave. Other names are passed over."""
        call, views = ingest_state(arrays, device)
        return cls._adopt(cls._rebuild(call.device.context, call.stream, views), call.device)

    def to(self, device: object) -> Self:
        """A copy on `device`, or the object itself if it is there."""
        target = resolve(device, self._device.ordinal)
        if target is self._device:
            return self
        return self.from_state(self._snapshot().state(), device=target)

    def __reduce__(self) -> tuple[Any, ...]:
        arrays = {name: array.numpy() for name, array in self._snapshot().state().items()}
        return functools.partial(self.from_state, device=self.device), (arrays,)
