import pickle
from collections import deque

import numpy as np
import pytest
from arrays import assert_same, assert_same_state, features, on, staged
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from scipy import sparse

import rowbin

X = features()


def reference_bins(binner, x):
    """Each value's bin by a search of the published edges."""
    columns = []
    for feature, column in enumerate(x.T.astype(np.float64)):
        bins = np.searchsorted(binner.edges(feature), np.where(np.isnan(column), 0, column))
        missing = binner.missing_bins[feature]
        columns.append(np.where(np.isnan(column) & (missing >= 0), missing, bins))
    return np.stack(columns, 1).astype(np.int32)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    x=hnp.arrays(
        st.sampled_from(["?", "i1", "u2", "i8", "f2", "f4", "f8"]),
        hnp.array_shapes(min_dims=2, max_dims=2, max_side=20),
    ),
    max_bin=st.integers(2, 12),
    layout=st.sampled_from(["auto", "sparse", "dense"]),
)
def test_bins_are_where_the_edges_say(device, x, max_bin, layout):
    binner = rowbin.Binner.fit(on(device, x), max_bin=max_bin, min_data_in_bin=1)
    bins = binner.transform(on(device, x), layout=layout)
    assert_same(bins.to_dense(), reference_bins(binner, x))


@pytest.mark.parametrize("form", ["bsr", "coo", "csc", "csr", "dia", "dok", "lil"])
@pytest.mark.parametrize("family", ["array", "matrix"])
def test_every_scipy_format_gives_the_dense_result(device, form, family):
    matrix = getattr(sparse, f"{form}_{family}")(X[:40])
    assert_same_state(staged(matrix, device=device), staged(X[:40]))


def test_lists_of_rows():
    rows = [[None if np.isnan(value) else value for value in row] for row in X.tolist()]
    assert_same_state(staged(rows), staged(X))


def test_absent_entries_can_be_missing():
    matrix, gapped = sparse.csr_array(X), np.where(X == 0, np.nan, X)
    binner = rowbin.Binner.fit(matrix, absent="missing")
    assert binner.absent == "missing"
    assert_same(binner.omitted_bins, binner.missing_bins)
    assert_same(binner.transform(matrix).to_dense(), staged(gapped).to_dense())


def test_a_fit_on_the_sampled_rows_is_the_sampled_fit(device):
    rows = rowbin.Binner.sampled_rows(len(X), sample_rows=100, seed=2**64 - 1)
    assert len(rows) == 100
    sampled = rowbin.Binner.fit(on(device, X), sample_rows=100, seed=2**64 - 1)
    assert_same_state(sampled, rowbin.Binner.fit(X[rows], sample_rows=None))


def test_categories():
    binner = rowbin.Binner.fit([[7, 1]] * 5 + [[3, 2]] * 9, categorical=[0])
    assert binner.categories(0).tolist() == [-1, 3, 7]
    assert binner.is_categorical.tolist() == [True, False]
    assert binner.transform([[3, 0], [7, 0], [5, 0]]).lookup(0).tolist() == [1, 2, 0]
    with pytest.raises(ValueError, match="categorical: ask for its categories"):
        binner.edges(0)
    with pytest.raises(ValueError, match="numeric: ask for its edges"):
        binner.categories(1)


def test_from_edges():
    binner = rowbin.Binner.from_edges(
        [[0, 1], [], [0.5, np.inf]], has_missing=[True, False, False], column_names=["a", "b", "é"]
    )
    assert binner.edges("a").tolist() == [0, 1, np.inf]
    assert binner.column_names == ("a", "b", "é")
    assert binner.missing_bins.tolist() == [3, -1, -1]
    bins = binner.transform([[1, 9, 1], [np.nan, np.nan, np.nan]])
    assert bins.to_dense().tolist() == [[1, 0, 1], [3, 0, 0]]
    assert repr(binner) == "rowbin.Binner(features=3, categorical=0, slots=7, absent='zero')"


def test_a_binner_pickles_and_serves_any_device(device):
    binner = rowbin.Binner.fit(on(device, X), categorical=[3])
    copy = pickle.loads(pickle.dumps(binner))
    assert_same_state(copy, binner)
    assert_same_state(copy.transform(on(device, X)), binner.transform(X))


def test_a_damaged_state_is_refused():
    state = rowbin.Binner.fit(X).state()
    with pytest.raises(ValueError, match="edges"):
        rowbin.Binner.from_state(state | {"binner_edges": state["binner_edges"][::-1]})


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({"max_bin": 0}, ValueError),
        ({"max_bin": 2**32 + 9}, ValueError),
        ({"max_bin": 65537}, ValueError),
        ({"max_bin": 2.5}, TypeError),
        ({"min_data_in_bin": 0}, ValueError),
        ({"sample_rows": -1}, ValueError),
        ({"seed": -1}, ValueError),
        ({"absent": "nan"}, ValueError),
        ({"categorical": [6]}, ValueError),
        ({"categorical": ["name"]}, ValueError),
        ({"categorical": [True, False]}, TypeError),
    ],
)
def test_bad_fit_options(options, kind):
    with pytest.raises(kind, match=next(iter(options))):
        rowbin.Binner.fit(X, **options)


@pytest.mark.parametrize(
    ("x", "options", "words"),
    [
        (X[:, :5], {}, "features"),
        (X[0], {}, "rank 2"),
        (sparse.coo_array(X[0]), {}, "rank 2"),
        (sparse.csr_array(([1, 2], [3, 6], [0, 2]), (1, 6)), {}, "has column 6"),
        (X, {"layout": "csr"}, "layout"),
        (X, {"value_bits": 0}, "value_bits"),
        (X, {"row_ptr_bits": 8}, "row_ptr_bits"),
    ],
)
def test_bad_transforms(x, options, words):
    with pytest.raises(ValueError, match=words):
        rowbin.Binner.fit(X).transform(x, **options)


MASKED = np.ma.masked_greater([[1, 2], [3, 99]], 9)


@pytest.mark.parametrize(
    "rows",
    [list(MASKED), ([1, None], MASKED[1]), deque(MASKED), np.fromiter(MASKED, object), [MASKED]],
    ids=["list", "mixed", "deque", "objects", "nested"],
)
def test_masked_rows_are_refused(rows):
    for call in (rowbin.Binner.fit, rowbin.Binner.from_edges([[1], [1]]).transform, rowbin.is_max):
        with pytest.raises(TypeError, match=r"masked array.*filled"):
            call(rows)


def test_a_name_is_found_without_a_scan():
    pd = pytest.importorskip("pandas")
    comparisons = []

    class Name(str):
        __hash__ = str.__hash__

        def __eq__(self, other):
            comparisons.append(other)
            return super().__eq__(other)

    columns = [f"c{number}" for number in range(200)]
    names = list(map(Name, columns))
    binner = rowbin.Binner.fit(pd.DataFrame(np.ones((4, 200)), columns=columns), categorical=names)
    assert binner.is_categorical.all()
    binner = rowbin.Binner.from_edges(np.arange(200)[:, None], column_names=columns)
    assert [binner.edges(name)[0] for name in names] == list(range(200))
    assert len(comparisons) < 10 * len(names)


def test_a_repeated_name_means_its_first_column():
    assert rowbin.Binner.from_edges([[1], [2]], column_names="aa").edges("a")[0] == 1
