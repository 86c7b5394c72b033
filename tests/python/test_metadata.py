import pickle

import numpy as np
import pytest
from arrays import assert_same, assert_same_state, on

import rowbin


@pytest.fixture
def meta(device):
    return rowbin.Metadata(
        4,
        label=on(device, [1, 0, 2, 3]),
        weight=[1, 3, 2, 2.5],
        query_boundaries=[0, 2, 2, 4],
        init_score=np.arange(8).reshape(4, 2),
    )


def test_fields_are_stored_in_their_own_dtypes(meta, device):
    assert meta.device.startswith(device)
    assert (meta.rows, meta.queries, meta.classes) == (4, 3, 2)
    assert_same(meta.label, np.float32([1, 0, 2, 3]))
    assert_same(meta.weight, np.float32([1, 3, 2, 2.5]))
    assert_same(meta.query_boundaries, np.int32([0, 2, 2, 4]))
    assert_same(meta.query_weight, np.float32([2, 0, 2.25]))
    assert_same(meta.init_score, np.arange(8.0).reshape(4, 2))


def test_setters_replace_and_none_clears(meta):
    meta.set_label([4, 3, 2, 1])
    meta.set_init_score(np.arange(8))
    meta.set_weight(None)
    assert meta.label.tolist() == [4, 3, 2, 1]
    assert meta.init_score.tolist() == [[0, 4], [1, 5], [2, 6], [3, 7]]
    assert meta.weight is meta.query_weight is None
    meta.set_query(None)
    assert meta.query_boundaries is None


@pytest.mark.parametrize(
    "form", [{"boundaries": [0, 1, 4]}, {"sizes": [1, 3]}, {"ids": [5] + [2**63 + 1] * 3}]
)
def test_queries_in_each_form(meta, form):
    meta.set_query(**form, weight=[5, 6])
    assert meta.query_boundaries.tolist() == [0, 1, 4]
    assert meta.query_weight.tolist() == [5, 6]


def test_only_in_place_reaches_earlier_arrays(meta):
    earlier = meta.label
    meta.set_label([9, 9, 9, 9], in_place=True)
    meta.set_label([7, 7, 7, 7])
    assert earlier.tolist() == [9, 9, 9, 9]


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_series(library):
    module = pytest.importorskip(library)
    series = module.chunked_array if library == "pyarrow" else lambda parts: module.Series(*parts)
    meta = rowbin.Metadata(3, label=series([[True, False, True]]), weight=series([[1, 2, 3]]))
    assert (meta.label.tolist(), meta.weight.tolist()) == ([1, 0, 1], [1, 2, 3])
    with pytest.raises(ValueError, match="label at row 1"):
        meta.set_label(series([[1, None, 3]]))
    with pytest.raises(TypeError, match="label"):
        meta.set_label(series([["1", "2", "3"]]))


@pytest.mark.parametrize(
    ("change", "kind", "words"),
    [
        (lambda meta: meta.set_label([1, 2, np.nan, 4]), ValueError, "label at row 2"),
        (lambda meta: meta.set_weight([1, 2, 3]), ValueError, "weight"),
        (lambda meta: meta.set_label("abcd"), TypeError, "label"),
        (lambda meta: meta.set_query(ids=[1, 2, 1, 1]), ValueError, r"\[2\]"),
        (lambda meta: meta.set_query([0, 4], sizes=[4]), ValueError, "only one"),
        (lambda meta: meta.set_init_score([1, 2, 3, 4], in_place=True), ValueError, "init_score"),
    ],
)
def test_a_failed_setter_changes_nothing(meta, change, kind, words):
    before = rowbin.Metadata.from_state(meta.state())
    with pytest.raises(kind, match=words):
        change(meta)
    assert_same_state(meta, before)


def test_in_place_needs_a_field():
    with pytest.raises(rowbin.StateError, match="label"):
        rowbin.Metadata(1).set_label([1], in_place=True)


@pytest.mark.parametrize(
    ("rows", "kind"), [(-1, ValueError), (2**70, ValueError), (1.0, TypeError)]
)
def test_bad_row_counts(rows, kind):
    with pytest.raises(kind, match="rows"):
        rowbin.Metadata(rows)


def test_pickling_and_moving_keep_everything(meta, device):
    copy = pickle.loads(pickle.dumps(meta))
    assert copy.device == meta.device
    assert_same_state(copy, meta)
    assert meta.to("cpu").device == "cpu"
    assert_same_state(meta.to("cpu").to(device), meta)


def test_repr():
    assert repr(rowbin.Metadata(2, label=[0, 1], query_boundaries=[0, 2])) == (
        "rowbin.Metadata(rows=2, queries=1, fields=['label', 'query_boundaries'], device='cpu')"
    )
