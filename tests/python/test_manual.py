"""The manual's snippets run, and its links lead somewhere."""

import re
import subprocess
from pathlib import Path

import pytest

import rowbin

ROOT = Path(__file__).parents[2]
BUILD = Path(rowbin.backends()[-1].path).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "name",
    [
        "README.md",
        "docs/python.md",
        "docs/columns.md",
        "docs/lightgbm.md",
        "docs/metadata.md",
        "docs/histograms.md",
        "docs/trees.md",
    ],
)
def test_python_snippets_run(name):
    snippets = blocks(ROOT / name, "python")
    assert snippets
    exec("\n".join(snippets), {})


def test_the_readmes_commands_print_what_it_shows():
    (transcript,) = blocks(ROOT / "README.md", "console")
    command, shown = transcript.removeprefix("$ ").split("\n", 1)
    words = [word.replace("build/", f"{BUILD}/") for word in command.split()]
    assert subprocess.run(words, capture_output=True, text=True, check=True).stdout == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_make_targets_exist(page):
    text = page.read_text()
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    rules = "".join(part.read_text() for part in [ROOT / "Makefile", *ROOT.glob("scripts/make/*")])
    for target in re.findall(r"(?:^|`)make ([a-z][a-z-]*)", text, re.MULTILINE):
        assert re.search(rf"^{target}:", rules, re.MULTILINE), target
