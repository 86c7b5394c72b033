"""The examples, run as their readers run them."""

import re
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parents[3] / "host" / "examples"


def numbers_printed_by(name):
    assert len((FOLDER / name).read_text().splitlines()) < 60
    printed = subprocess.check_output([sys.executable, FOLDER / name], text=True)
    return [float(number) for number in re.findall(r"-?[\d.]+", printed)]
