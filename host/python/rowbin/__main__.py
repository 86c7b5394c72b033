"""The `rowbin` command, which is a program that the package carries."""

import os
import signal
import sys

from ._devices import LIBRARY_DIR


def main() -> None:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(LIBRARY_DIR.parent / "bin" / "rowbin", ["rowbin", *sys.argv[1:]])


if __name__ == "__main__":
    main()
