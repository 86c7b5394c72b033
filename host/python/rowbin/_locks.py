"""Locks that neither a signal handler nor a forked child can find held for good."""

import contextlib
import os
import threading
import weakref

_PATIENCE = 0.1  # seconds

_locks: weakref.WeakSet[threading.RLock] = weakref.WeakSet()
_registering = threading.RLock()
_forking = threading.local()


def forkable_lock() -> threading.RLock:
    """A reentrant lock that `fork` waits for, so that a child inherits no change half made."""
    lock = threading.RLock()
    with _registering:
        _locks.add(lock)
    return lock


def _take(lock: threading.RLock) -> bool:
    taken = lock.acquire(timeout=_PATIENCE)
    if taken:
        _forking.held.callback(lock.release)
    return taken


def _take_all() -> None:
    """Lets go between tries, as a signal handler may want a second lock inside a first."""
    _forking.held = contextlib.ExitStack()
    while not (_take(_registering) and all(map(_take, list(_locks)))):
        _release_all()


def _release_all() -> None:
    _forking.held.close()


os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_release_all)
