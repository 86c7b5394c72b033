import pickle
import tracemalloc
import weakref
from pathlib import Path

import numpy as np
import pytest
from arrays import assert_same, assert_same_state, features, on
from tree_cases import CATEGORICAL, boosted, table

import rowbin

VERSION_1 = Path(__file__).parent / "fixtures" / "forest_version_1.safetensors"
X, TARGET = table(np.random.default_rng(0), 500)
BINNER = rowbin.Binner.fit(X, categorical=CATEGORICAL)


@pytest.fixture(scope="module", params=[1, 3])
def fitted(request):
    target = TARGET if request.param == 1 else TARGET[:, None] ** [1, 2, 3]
    return boosted(X, target, BINNER, 4, init_score=np.arange(request.param) + 0.1)


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(rowbin._pieces, "_PIECE_CELLS", 1000)


def test_predictions_are_the_training_scores(device, fitted, small_pieces):
    forest, scores = fitted
    for given in on(device, X), on(device, np.asfortranarray(X)), X.tolist():
        assert_same(forest.predict(given), scores)
    assert type(forest.predict(on(device, X))) is type(on(device, X))
    assert_same(forest.predict(on(device, X)[::-1]), scores[::-1])
    assert_same(forest.predict(on(device, X[:0])), scores[:0])
    assert_same(forest.predict(BINNER.transform(X, device=device)), scores)


def test_sparse_matrices_go_in_pieces(fitted, small_pieces):
    sparse = pytest.importorskip("scipy.sparse")
    forest, scores = fitted
    for kind in sparse.csr_array, sparse.csc_matrix:
        assert_same(forest.predict(kind(X)), scores)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_frames_are_matched_by_name_in_every_piece(library, small_pieces):
    module = pytest.importorskip(library)
    make = module.table if library == "pyarrow" else module.DataFrame
    columns = {"city": ["Oslo"] * 300 + ["Lima", "Bern"] * 100, "size": X[:, 0]}
    target = X[:, 0] + np.equal(columns["city"], "Lima")
    forest, scores = boosted(make(columns), target, rowbin.Binner.fit(make(columns)), 3)
    assert_same(forest.predict(make({"other": X[:, 1], **dict(reversed(columns.items()))})), scores)


@pytest.mark.parametrize("batch_rows", [7, 100, 500])
def test_a_stream_is_not_held(fitted, small_pieces, batch_rows):
    pa = pytest.importorskip("pyarrow")
    forest, scores = fitted
    names = [str(f) for f in range(X.shape[1])]
    schema = pa.schema(dict.fromkeys(names, pa.float64()))
    made, piece_rows = [], 1000 // X.shape[1]

    def batches(rows):
        for first in range(0, rows, batch_rows):
            assert sum(each() is not None for each in made) <= 2 * (piece_rows // batch_rows + 1)
            columns = X[first : first + batch_rows].T.astype(np.float64, "C")
            made.append(weakref.ref(columns))
            yield pa.record_batch(list(columns), schema=schema)

    for rows in 500, 0:
        stream = pa.RecordBatchReader.from_batches(schema, batches(rows))
        assert_same(forest.predict(stream), scores[:rows])


def test_memory_does_not_grow_with_the_rows(monkeypatch):
    pd = pytest.importorskip("pandas")
    monkeypatch.setattr(rowbin._pieces, "_PIECE_CELLS", 100_000)
    frame = pd.DataFrame(features(rows=100_000, columns=20))
    forest = rowbin.Forest(rowbin.Binner.fit(frame[:100]), [])
    tracemalloc.start()
    try:
        scores = forest.predict(frame)
        assert tracemalloc.get_traced_memory()[1] < 3 * scores.nbytes
    finally:
        tracemalloc.stop()


def test_leaves_and_the_first_trees(device, fitted, small_pieces):
    forest, scores = fitted
    bins = BINNER.transform(X)
    assert_same(forest.leaves(on(device, X)), np.stack([bins.leaves(t) for t in forest.trees], 1))
    expected = np.tile(forest.init_score, (len(X), 1))
    for count, tree in enumerate(forest.trees[:5]):
        assert_same(forest.predict(on(device, X), trees=count), expected.reshape(scores.shape))
        expected[:, count % forest.classes] += bins.predict(tree)


def test_trees_of_any_sizes_and_vector_leaves(tmp_path):
    bins, gradients = BINNER.transform(X), np.float32(TARGET[:, None] ** [1, 2])
    trees = [rowbin.Grower(BINNER, num_leaves=n).grow(bins, gradients)[0] for n in (3, 9)]
    forest = rowbin.Forest(BINNER, trees, init_score=[1, 2])
    expected = np.array([1, 2]) + bins.predict(trees[0]) + bins.predict(trees[1])
    trees[0].value[:] = 0
    assert [len(tree.value) for tree in forest.trees] == [3, 9]
    forest.save(tmp_path / "forest")
    for same in forest, rowbin.Forest.load(tmp_path / "forest"):
        assert_same(same.predict(X), expected)
    with pytest.raises(ValueError, match="vector leaves"):
        forest.to_lightgbm()
    with pytest.raises(ValueError, match="vector leaves have one class"):
        rowbin.Forest(BINNER, trees, classes=2)


def test_no_trees_give_the_init_score(device, tmp_path):
    rowbin.Forest(BINNER, [], classes=2, init_score=[1, 2]).save(tmp_path / "forest")
    forest = rowbin.Forest.load(tmp_path / "forest")
    assert_same(forest.predict(on(device, X[:3])), [[1.0, 2.0]] * 3)
    assert forest.leaves(on(device, X)).shape == (500, 0)


def test_saving_and_pickling_keep_all(tmp_path, fitted):
    forest, scores = fitted
    forest.save(tmp_path / "forest")
    for copy in rowbin.Forest.load(tmp_path / "forest"), pickle.loads(pickle.dumps(forest)):
        assert_same_state(copy, forest)
        assert_same(copy.predict(X), scores)


def test_a_version_1_file_still_opens():
    """Class 0 has a split on size, and class 1 one on colour. The third tree is a single leaf."""
    forest = rowbin.Forest.load(VERSION_1)
    assert forest.binner.column_names == ("size", "colour")
    assert forest.binner.category_names("colour") == ("blue", "green", "red")
    rows = [[1, 0], [2, 2], [np.nan, 1], [9, 7]]
    assert forest.predict(rows).tolist() == [[9.25, 18], [11.25, 22], [9.25, 22], [11.25, 22]]
    tree = forest.trees[0]
    assert (tree.gain.tolist(), tree.hessian.tolist(), tree.rows.tolist()) == (
        [6],
        [2.5, 3.5],
        [2, 4],
    )


def test_bad_files_are_named(tmp_path, fitted):
    forest, path = fitted[0], tmp_path / "file"
    forest.save(path)
    with pytest.raises(
        ValueError, match=r"file: it is a forest: open it with rowbin\.Forest\.load"
    ):
        rowbin.load(path)
    whole = path.read_bytes()
    for spoiled, message in (whole[:-9], "not a whole"), (whole[:-9] + b"123456789", "damaged"):
        path.write_bytes(spoiled)
        with pytest.raises(ValueError, match=message):
            rowbin.Forest.load(path)
    with pytest.raises(ValueError, match="not a forest"):
        rowbin.Forest.load(VERSION_1.with_name("version_1.safetensors"))
    with pytest.raises(rowbin.StateError, match="upgrade rowbin"):
        rowbin.Forest.from_state(forest.state() | {"forest_version": np.array(2)})


def test_bad_arguments_are_named(fitted):
    forest = fitted[0]
    for call, message in (
        (lambda: forest.predict(X[:, 1:]), "9"),
        (lambda: forest.predict(X[0]), r"X has shape \[10\]"),
        (lambda: forest.predict(X, trees=99), "trees is 99"),
        (lambda: forest.predict(rowbin.Binner.fit(X).transform(X)), "binner's feature offsets"),
        (lambda: rowbin.Forest(BINNER, forest.trees, classes=0), "classes is 0"),
        (lambda: rowbin.Forest(BINNER, forest.trees, init_score=[1, 2]), "init_score"),
        (lambda: forest.trees[0].value.fill(0), "read-only"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
