"""The builds, and one context for each device in use."""

import functools
import os
import re
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, NamedTuple, NewType

from . import _core
from ._locks import forkable_lock

LIBRARY_DIR = Path(_core.__file__).parent / "lib"
HOST = -1  # the ordinal of the CPU

# Capsules, each of which destroys its object.
Context = NewType("Context", object)
Handle = NewType("Handle", object)  # metadata, a binner, bins or a grower


class Backend(NamedTuple):
    """A build of the plugin, and whether it works on this machine."""

    name: str
    path: str
    usable: bool
    reason: str  # why not; empty if it is usable


def backends() -> list[Backend]:
    """Tries each build, in the order that `device="auto"` prefers them."""
    first, count = _core.get_verdict(0)
    others = (_core.get_verdict(candidate)[0] for candidate in range(1, count))
    return [Backend(*verdict) for verdict in (first, *others)]


def device_name(ordinal: int) -> str:
    return "cpu" if ordinal == HOST else f"cuda:{ordinal}"


class Device:
    """A context, which lasts as long as the process.

    With `lender`, a runtime's DLPack exchange table, its memory comes from that runtime.
    """

    def __init__(self, ordinal: int, lender: object = None) -> None:
        self.ordinal = ordinal
        self.name = device_name(ordinal)
        self.backend = "cpu" if ordinal == HOST else "cuda"
        self.context, self.table_address, self.context_address = _core.context_create(
            self.backend, ordinal, lender
        )


class _OpenedOnDemand(dict[int, Device]):
    gpu_lender: object = None

    def __missing__(self, ordinal: int) -> Device:
        lender = None if ordinal == HOST else self.gpu_lender
        return self.setdefault(ordinal, Device(ordinal, lender))


DEVICES = _OpenedOnDemand()
_naming = forkable_lock()


class PerDevice:
    """An object of the plugin's that each device needs its own of, made there on first use.

    A compiled program names it by `key`, which is a hash of its contents.
    """

    live: ClassVar[weakref.WeakValueDictionary[int, "PerDevice"]] = weakref.WeakValueDictionary()

    def __init__(self, key: int, create: Callable[[Device], Handle]) -> None:
        self.key, self._create = key, create
        self._handles: dict[Device, Handle] = {}

    @classmethod
    def named(cls, key: int, create: Callable[[Device], Handle]) -> "PerDevice":
        with _naming:
            return cls.live.setdefault(key, cls(key, create))

    def on(self, device: Device) -> Handle:
        return self._handles.get(device) or self._handles.setdefault(device, self._create(device))


@functools.cache
def _preferred_backend(_setting: str | None) -> str:
    return _core.preferred_backend()


def resolve(device: object, data_ordinal: int = HOST) -> Device:
    """The device that a `device=` argument names. What it leaves open follows the data."""
    if device is None:
        return DEVICES[data_ordinal]
    if isinstance(device, Device):
        return device
    name = str(device)
    if name == "auto":
        name = _preferred_backend(os.environ.get("ROWBIN_BACKEND"))
    if name == "cpu":
        return DEVICES[HOST]
    if gpu := re.fullmatch(r"cuda(?::([0-9]{1,9}))?", name):
        return DEVICES[int(gpu[1]) if gpu[1] else max(data_ordinal, 0)]
    raise ValueError(f"device is {device!r}, but must be 'cpu', 'cuda', 'cuda:N' or 'auto'")
