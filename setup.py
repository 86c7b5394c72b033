"""Make compiles everything; this puts the results in the wheel."""

import re
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class BuildWithMake(build_ext):  # type: ignore[misc]
    def run(self) -> None:
        package = Path(self.get_ext_fullpath("rowbin._core")).parent
        subprocess.run(
            [
                "make",
                f"BUILD={self.build_temp}",
                f"PYTHON={sys.executable}",
                f"INTO={package}",
                "wheel-contents",
            ],
            check=True,
        )


setup(
    version=re.findall(r'#define ROWBIN_RELEASE "(.+)"', Path("abi/rowbin.h").read_text())[0],
    ext_modules=[Extension("rowbin._core", sources=[], py_limited_api=True)],
    cmdclass={"build_ext": BuildWithMake},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
