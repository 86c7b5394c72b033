import datetime
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from arrays import assert_same, assert_same_state

import rowbin

TRAIN = {
    "size": [1.5, 2.5, None, 4.0] * 5,
    "city": ["Oslo", "Lima", "Łódź", None] * 5,
    "count": [1, None, 3, 2**40] * 5,
    "open": [True, False, True, True] * 5,
}
# The same, with the cities numbered in sorted order.
MATRIX = np.array(
    [[1.5, 1, 1, 1], [2.5, 0, None, 0], [None, 2, 3, 1], [4, None, 2**40, 1]] * 5, float
)


def polars_frame(columns, *, categorical=False):
    pl = pytest.importorskip("polars")
    frame = pl.DataFrame(columns)
    return frame.cast({pl.String: pl.Categorical}) if categorical else frame


def with_pandas_categories(columns):
    frame = pd.DataFrame(columns)
    return frame.astype(dict.fromkeys(frame.select_dtypes(["object", "string"]), "category"))


def with_arrow_dictionaries(columns):
    arrays = {name: pa.array(values) for name, values in columns.items()}
    texts = {name: a.dictionary_encode() for name, a in arrays.items() if a.type == pa.string()}
    return pa.table(arrays | texts)


MAKERS = {
    "pandas": pd.DataFrame,
    "pandas-nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas-categories": with_pandas_categories,
    "polars": polars_frame,
    "polars-categories": lambda columns: polars_frame(columns, categorical=True),
    "pyarrow": pa.table,
    "pyarrow-dictionaries": with_arrow_dictionaries,
}


@pytest.fixture(params=MAKERS)
def frame(request):
    return MAKERS[request.param]


@pytest.fixture(scope="module")
def binner():
    return rowbin.Binner.fit(pd.DataFrame(TRAIN))


def test_every_library_gives_one_binner(frame, binner, device):
    fitted = rowbin.Binner.fit(frame(TRAIN), device=device)
    assert fitted.column_names == ("size", "city", "count", "open")
    assert fitted.category_names("city") == ("Lima", "Oslo", "Łódź")
    assert fitted.category_names("size") is None
    assert_same_state(fitted, binner)
    expected = rowbin.Binner.fit(MATRIX, categorical=[1]).transform(MATRIX)
    assert_same_state(fitted.transform(frame(TRAIN), device=device), expected)


def test_columns_and_categories_are_matched_by_name(frame, binner):
    """Here Lima is absent, so a bare code would take Łódź for another city."""
    rows = [2, 0]
    later = {name: [TRAIN[name][row] for row in rows] for name in reversed(TRAIN)}
    bins = pickle.loads(pickle.dumps(binner)).transform(frame(later | {"label": ["a", "b"]}))
    assert_same(bins.to_dense(), binner.transform(frame(TRAIN)).take(rows).to_dense())


def test_unseen_and_missing_categories_take_bin_zero(frame, binner):
    for cities in (["Bern", None], [None, None], []):
        later = {name: values[: len(cities)] for name, values in TRAIN.items()} | {"city": cities}
        assert binner.transform(frame(later)).lookup(1).tolist() == [0] * len(cities)


def test_numeric_columns_become_categorical_by_name(frame):
    binner = rowbin.Binner.fit(frame({"a": [1] * 9, "zip": [7] * 4 + [3] * 5}), categorical=["zip"])
    assert binner.categories("zip").tolist() == [-1, 3, 7]


def test_pandas_categories_of_numbers_are_matched_by_value():
    binner = rowbin.Binner.fit(pd.DataFrame({0: pd.Categorical([10] * 5 + [20] * 4)}))
    assert binner.transform(pd.DataFrame({0: pd.Categorical([20, None])})).lookup(0).tolist() == [
        2,
        0,
    ]


def test_pandas_columns_of_objects_and_sparse_ones():
    odd = pd.DataFrame({"a": [True, None, False], "b": pd.arrays.SparseArray([0, 1.5, 3])})
    binner = rowbin.Binner.from_edges([[0], [1, 2]], has_missing=True)
    assert binner.transform(odd).to_dense().tolist() == [[1, 0], [2, 1], [0, 2]]
    with pytest.raises(TypeError, match="column 'a' must be an array of numbers, but it holds 'x'"):
        rowbin.Binner.fit(pd.DataFrame({"a": [1, "x"]}))


def test_a_binner_without_names_takes_columns_in_order(frame):
    binner = rowbin.Binner.from_edges([[1], [2]])
    assert binner.transform(frame({"b": [2], "a": [2]})).to_dense().tolist() == [[1, 0]]


def test_a_mismatched_frame_is_refused(frame, binner):
    with pytest.raises(ValueError, match=r"lacks the binner's columns \['size', 'open'\]"):
        binner.transform(frame({name: TRAIN[name] for name in ("city", "count")}))
    with pytest.raises(TypeError, match=r"'city' is Int64, but the binner was fitted on text"):
        binner.transform(frame(TRAIN | {"city": [0, 1] * 10}))
    with pytest.raises(TypeError, match=r"'size' is .*, but the binner was fitted on numbers"):
        binner.transform(frame(TRAIN | {"size": ["big"] * 20}))
    with pytest.raises(TypeError, match=r"'when' is .*, but must hold numbers, text or categories"):
        rowbin.Binner.fit(frame({"when": [datetime.datetime(2020, 1, 1)]}))
