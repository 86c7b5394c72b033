"""A pytest plugin for the first release's tests, which marks those that are outdated.

Each expects an error for input that is now taken, or looks at something private. It still runs, and
must fail in just that way.
"""

import pytest

from rowbin import _core

_core.torch_is_max = None  # for a fixture to replace

NO_ERROR = pytest.fail.Exception
REPEATS = "SciPy's repeated entries are summed"
# By the start of a test's name.
OUTDATED = {
    "test_bad_fit_options[options5-": (NO_ERROR, "sample_rows=0 reads every row, as in `stage`"),
    "test_bad_transforms[x3-": (NO_ERROR, REPEATS),
    "test_bad_features_on_one_rank_raise_on_all": (AssertionError, REPEATS),
    "test_a_mismatched_frame_is_refused": (NO_ERROR, "timestamps are binned as numbers"),
    "test_opcheck[cpu-sparse]": (AssertionError, "it counts the operators behind rowbin.torch"),
    "test_the_short_path_agrees_with_the_general_one[cpu-exchange": (TypeError, "it calls _core"),
}


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.name == "test_packaging.py":
            item.add_marker(pytest.mark.skip("it builds the release's sources, not today's"))
        for start, (failure, reason) in OUTDATED.items():
            if item.name.startswith(start):
                item.add_marker(pytest.mark.xfail(reason=reason, raises=failure, strict=True))
