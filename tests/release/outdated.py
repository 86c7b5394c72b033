"""A pytest plugin for the first release's tests, which marks those that are outdated.

Each expects an error for input that is now taken. It still runs, and must fail for want of one.
"""

import pytest

OUTDATED = {
    "test_bad_fit_options[options5-ValueError]": "sample_rows=0 reads every row, as in `stage`",
    "test_bad_transforms[x3-options3-column 3 twice]": "SciPy's repeated entries are summed",
    "test_a_mismatched_frame_is_refused": "a column of timestamps is binned as numbers",
}


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.name == "test_packaging.py":
            item.add_marker(pytest.mark.skip("it builds the release's sources, not today's"))
        if reason := OUTDATED.get(item.name) or OUTDATED.get(item.originalname):
            item.add_marker(
                pytest.mark.xfail(reason=reason, raises=pytest.fail.Exception, strict=True)
            )
