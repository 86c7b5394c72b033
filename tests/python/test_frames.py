import datetime
import decimal
import io
import pickle
import subprocess
import sys
import tracemalloc
import unicodedata
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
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
    with pytest.raises(TypeError, match=r"column 'many' .*must hold numbers, times"):
        rowbin.Binner.fit((frame if frame is pd.DataFrame else pa.table)({"many": [[1, 2]]}))


def bins_of(binner, values):
    return binner.transform(pd.DataFrame({"c": values})).lookup(0).tolist()


def fit(values, **options):
    return rowbin.Binner.fit(pd.DataFrame({"c": values}), min_data_in_bin=1, **options)


def stage_text(text, **options):
    return rowbin.stage(io.StringIO(text), min_data_in_bin=1, **options)


def test_a_null_does_not_erase_integer_categories():
    binner = fit(pd.Categorical([10, 10, 20]))
    assert bins_of(binner, pd.Categorical([10.0, 20.0, np.nan])) == [1, 2, 0]
    assert bins_of(binner, [10, 20, np.nan]) == [1, 2, 0]
    assert fit(pd.Categorical([10, 9, 100])).category_names(0) == ("9", "10", "100")


@pytest.mark.parametrize("red", [" red", "Ma\u0301laga"])
def test_a_files_names_match_what_pandas_reads_of_it(red):
    text = f"y,c\n1,{red}\n0,{red}\n1, blue\n"
    binner = stage_text(unicodedata.normalize("NFC", text)).binner
    assert binner.transform(pd.read_csv(io.StringIO(text))).lookup(0).tolist() == [1, 1, 2]


def test_every_accent_is_composed():
    letters = [chr(code) for code in range(0xC0, 0xD7A4, 1) if code < 0x3100 or code >= 0xD700]
    letters = [
        c
        for c in letters
        if unicodedata.normalize("NFC", c) == c != unicodedata.normalize("NFD", c)
    ]
    apart = pa.table({"c": [unicodedata.normalize("NFD", c) for c in letters]})
    assert len(letters) > 1000
    assert fit(letters).encode(apart)[:, 0].tolist() == list(range(len(letters)))


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (["apple", "Pear"], ("Pear", "apple")),
        (["007", "7"], ("007", "7")),
        ([5000000002, 5000000001], ("5000000001", "5000000002")),
        ([2**62 + 1, 2**62, 9], ("9", str(2**62), str(2**62 + 1))),
        ([10.5, -1, 9], ("-1", "9", "10.5")),
        ([12, 3], None),
        ([True, False], None),
        (["Ma\u0301laga", "Mb", "M\u00e1laga"], ("Mb", "M\u00e1laga")),
    ],
)
def test_a_file_and_a_frame_number_categories_alike(values, names):
    text = "y,c\n" + "".join(f"1,{value}\n" for value in values)
    frame = pd.DataFrame({"y": 1, "c": values})
    from_file = stage_text(text, categorical="c")
    from_frame = rowbin.stage(frame, categorical="c", min_data_in_bin=1)
    assert from_file.binner.category_names(0) == from_frame.binner.category_names(0) == names
    assert from_file.digest == from_frame.digest == stage_text(text, like=from_frame).digest
    assert from_file.digest == rowbin.stage(frame, like=from_file).digest


def test_a_files_cells_match_numbers_by_value():
    binner = fit(pd.Categorical([1, 1, 7]))
    text = "y,c\n0,1.0\n0,True\n0,7\n0,007\n"
    assert rowbin.stage(io.StringIO(text), like=binner, device="cpu").bins.lookup(0).tolist() == [
        1,
        1,
        2,
        0,
    ]


def test_large_ids_in_a_plain_array_get_a_warning():
    ids = np.array([[5000000001], [5000000002], [3]])
    with pytest.warns(UserWarning, match="feature 0 has ids of 2"):
        binner = rowbin.Binner.fit(ids, categorical=[0])
    with pytest.warns(UserWarning, match="feature 0 has ids of 2") as caught:
        assert binner.transform(scipy.sparse.csr_array(ids)).lookup(0).tolist() == [0, 0, 1]
    assert caught[0].filename == __file__


@pytest.mark.parametrize("other", [[0.5, 1.5], ["a", "b"], pd.Categorical(["a", "b"])])
def test_one_row_keeps_an_id_that_float64_cannot_hold(other):
    frame = pd.DataFrame({"id": [2**60, 2**60 + 1], "size": [1.0, 2.0], "other": other})
    binner = rowbin.Binner.fit(frame, categorical=["id"])
    assert_same(binner.encode(frame[1:]), binner.encode(frame)[1:])
    assert binner.encode(frame[1:])[0, 0] == 1


@pytest.mark.parametrize("columns", ["abcde", "abcd", "abd"])
def test_a_few_rows_of_nullable_columns_keep_their_nulls(columns):
    values = [[1, None], [None, 0.5], [True, None], [2**60 + 1, None], ["x", None]]
    dtypes = ["Int8", "Float32", "boolean", "Int64", "string"]
    frame = pd.DataFrame(dict(zip("abcde", map(pd.array, values, dtypes), strict=True)))
    frame = frame[list(columns)]
    binner = rowbin.Binner.fit(frame, categorical=["d"])
    many = binner.encode(pd.concat([frame] * 20))
    for rows in slice(0, 1), slice(1, 2), slice(0, 2):
        assert_same(binner.encode(frame[rows]), many[rows])


def test_objects_are_taken_for_what_they_are():
    for values in ([None] * 150 + [1, 2.5], [1, 2, pd.NA], [decimal.Decimal("1.5"), 2, None]):
        column = pd.Series(values, dtype=object)
        floats = [np.nan if pd.isna(value) else float(value) for value in values]
        assert_same_state(fit(column), fit(floats))
    assert fit(["x", 1, None], categorical=["c"]).category_names(0) == ("1", "x")
    assert fit(pd.cut([1, 5], [0, 2, 9])).category_names(0) == ("(0, 2]", "(2, 9]")


def test_times_are_seconds(frame):
    when = datetime.datetime(2020, 1, 2, 3, 4, 5, 250000)
    columns = {
        "date": [when.date(), None],
        "naive": [when, None],
        "aware": [when.replace(tzinfo=datetime.UTC), None],
        "time": [when.time(), None],
        "span": [datetime.timedelta(seconds=-1.5), None],
    }
    numbers = rowbin.Binner.from_edges([[0]] * 5).encode(frame(columns))
    assert numbers[0].tolist() == [1577923200, 1577934245.25, 1577934245.25, 11045.25, -1.5]
    assert np.isnan(numbers[1]).all()


def test_an_empty_column_takes_anything_later():
    for listed in ([], ["c"]):
        binner = fit([None] * 4, categorical=listed)
        assert bins_of(binner, ["a", None]) == bins_of(binner, [None, None])
        staged = rowbin.stage(io.StringIO("y,c\n1,a\n"), like=binner, device="cpu")
        assert staged.bins.lookup(0).tolist() == bins_of(binner, [None])


def test_mostly_unknown_values_get_a_warning_or_a_note():
    for known, strange in (("a", "z"), (1, 2)):
        binner = fit([known] * 5, categorical=["c"])
        later = pd.DataFrame({"y": 1, "c": [known] * 9 + [strange] * 11})
        with pytest.warns(UserWarning, match="column 'c' has 11 unknown values among 20"):
            binner.transform(later)
        assert "11 unknown" in rowbin.stage(later, like=binner).notes[-1]
        assert "11 such rows" in stage_text(later.to_csv(index=False), like=binner).notes[-1]
        with warnings.catch_warnings(action="error"):
            bins_of(binner, [known] * 10 + [strange] * 10)
            bins_of(binner, [strange] * 19)


def test_max_categories_caps_a_column_of_ids():
    ids = np.r_[np.arange(70000), 5, 5, 9]
    with pytest.raises(ValueError, match=r"feature 0 'c' has \d+ bins.*max_categories"):
        fit(ids, categorical=["c"])
    assert fit(ids, categorical=["c"], max_categories=2).categories(0).tolist() == [-1, 5, 9]
    staged = stage_text("y,c\n1,a\n1,b\n1,b\n", max_categories=1)
    assert staged.binner.categories(0).tolist() == [-1, 1]


def test_text_labels_beside_a_frames_binner():
    binner = rowbin.Binner.fit(pd.DataFrame({"x": [1, 2]}))
    staged = rowbin.stage(io.StringIO("y,x\nno,1\nyes,2\n"), like=binner)
    assert staged.metadata.label.numpy().tolist() == [0, 1]


def test_repeated_sparse_entries_add_up(device):
    parts = ([1.0, 2.0, 5.0], [1, 1, 0], [0, 2, 3])
    for matrix in (scipy.sparse.csr_array(parts), scipy.sparse.csc_array(parts)):
        binner = rowbin.Binner.fit(matrix, min_data_in_bin=1, device=device)
        assert_same_state(binner, rowbin.Binner.fit(matrix.toarray(), min_data_in_bin=1))
        assert_same_state(
            binner.transform(matrix, device=device), binner.transform(matrix.toarray())
        )
        assert matrix.nnz == 3


@pytest.mark.parametrize(("fill", "absent"), [(0.0, "zero"), (np.nan, "missing"), (np.nan, "zero")])
def test_a_sparse_frame_stays_sparse(fill, absent):
    random = np.random.default_rng(0)
    values = np.where(random.random((5000, 200)) < 0.01, random.normal(size=(5000, 200)), fill)
    dense = pd.DataFrame(values).assign(city=random.choice(["Oslo", "Lima"], 5000))
    sparse = dense.astype(dict.fromkeys(range(200), pd.SparseDtype(float, fill)))
    tracemalloc.start()
    binner = rowbin.Binner.fit(sparse, absent=absent)
    bins = binner.transform(sparse[sparse.columns[::-1]])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 4 or (np.isnan(fill) and absent == "zero")
    assert_same_state(binner, rowbin.Binner.fit(dense, absent=absent))
    assert_same_state(bins, binner.transform(dense))


def test_a_few_rows_get_the_bins_that_they_get_among_many(frame):
    columns = TRAIN | {"id": [2**62 + 1, 2**62, 5, 5] * 5, "ratio": [0.1, 0.2, 0.1, 7] * 5}
    binner = rowbin.Binner.fit(frame(columns), categorical=["id", "ratio"])
    whole = binner.transform(frame(columns))
    for rows in (1, 2, 4):
        few = frame({name: values[:rows] for name, values in reversed(columns.items())})
        assert_same(binner.transform(few).to_dense(), whole.take(range(rows)).to_dense())


def test_pandas_needs_no_pyarrow(binner):
    script = f"""
import pickle, sys
sys.modules["pyarrow"] = sys.modules["narwhals"] = None
import pandas as pd, rowbin
frame = pd.DataFrame({TRAIN!r})
frames = frame, frame.convert_dtypes(), frame.astype({{"city": "category"}})
pickle.dump([rowbin.Binner.fit(each) for each in frames], sys.stdout.buffer)
"""
    ran = subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, check=True)
    for fitted in pickle.loads(ran.stdout):
        assert_same_state(fitted, binner)


def test_a_narwhals_frame_is_unwrapped(binner):
    wrapped = pytest.importorskip("narwhals").from_native(pd.DataFrame(TRAIN))
    assert_same_state(rowbin.Binner.fit(wrapped), binner)


# What release 0.1.0 was given. It stored its binners and the bins that it made of these.
RELEASED = {
    "fruit": ["apple", "Pear", "apple", " apple", None, "fig"] * 4,
    "zip": pd.Categorical([100, 9, 10, 9, 9, 100] * 4),
    "size": pd.Categorical([1.0, 2.5, None, 10.0, 1.0, 1.0] * 4),
    "open": pd.Categorical([True, False, True, True, True, False] * 4),
    "id": [7, 3, -1, 3, 2**31, 7] * 4,
    "day": pd.Categorical(pd.to_datetime(["2020-01-02", "2019-05-06", "2020-01-02"] * 8)),
    "x": [0.5, 2, None, 4, 0, -1] * 4,
}
FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.filterwarnings("error")
def test_a_released_pickle_gives_the_bins_that_it_gave(device):
    binner, bins = pickle.loads((FIXTURES / "frame_0.1.0.pickle").read_bytes())
    assert binner.category_names("zip") == ("10", "100", "9")
    frame = pd.DataFrame(RELEASED)
    by_value = frame.astype({"zip": float, "size": "float32", "open": "int8"})
    in_arrow = pa.table(frame.assign(day=[str(day) for day in frame.day]))
    for given in (frame, in_arrow, by_value):
        assert_same_state(binner.transform(given, device=device), bins)


def test_a_released_staged_file_gives_the_bins_that_it_gave(device):
    stored = rowbin.load(FIXTURES / "table_0.1.0.safetensors", device)
    assert stored.binner.category_names("fruit") == ("apple", "fig", "Pear")
    assert stored.binner.class_names == ("no", "Yes")
    frame = pd.DataFrame({"y": ["no", "Yes"] * 12} | RELEASED)
    for given in (io.StringIO(frame.to_csv(index=False)), frame):
        assert rowbin.stage(given, like=stored, device=device).digest == stored.digest
