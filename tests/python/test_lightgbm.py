"""Bin ids against the LightGBM package's own."""

import numpy as np
import pytest
from arrays import assert_same, host, on

import rowbin

lightgbm = pytest.importorskip("lightgbm")


def lightgbm_bins(x, folder, categorical=(), **options):
    plain = {"enable_bundle": False, "feature_pre_filter": False, "is_enable_sparse": False}
    params = plain | {"bin_construct_sample_cnt": x.shape[0], "verbose": -1} | options
    dataset = lightgbm.Dataset(x, params=params, categorical_feature=list(categorical) or "auto")
    dataset.construct()._dump_text(folder / "bins.txt")
    lines = (folder / "bins.txt").read_text().splitlines()[-x.shape[0] :]
    # NA stands for a feature with a single bin.
    rows = (
        np.fromstring(line.replace("NA", "0").rstrip(", "), np.int32, sep=",") for line in lines
    )
    return np.stack(list(rows))


def assert_lightgbms_bins(x, folder, device, **options):
    bins = rowbin.Binner.fit(x, **options, device=device).transform(x, device=device)
    assert_same(bins.to_dense(), lightgbm_bins(x, folder, **options))


def awkward_columns(rows, seed):
    random = np.random.default_rng(seed)
    normal, share = random.normal(size=rows), random.random(rows)
    return np.stack(
        [
            normal,
            abs(normal),
            -abs(normal),
            normal.round(1),
            np.zeros(rows),
            np.full(rows, 2.5),
            np.full(rows, np.nan),
            np.where(share < 0.9, 0, normal),
            np.where(share < 0.8, 7, normal),
            np.where(share < 0.3, np.nan, normal),
            np.where(share < 0.1, np.inf, np.where(share > 0.9, -np.inf, normal)),
            np.where(share < 0.5, -0.0, normal * 1e-35),
            normal * 1e307,
            1 + random.integers(0, 9, rows) * np.finfo(float).eps,
            random.zipf(1.5, rows).clip(max=10**6),
        ],
        axis=1,
    )


SETTINGS = [{}, {"max_bin": 3}, {"max_bin": 16, "min_data_in_bin": 1}, {"max_bin": 1023}]


@pytest.mark.parametrize("options", SETTINGS, ids=str)
@pytest.mark.parametrize("rows", [7, 300, 3000])
def test_awkward_columns(tmp_path, device, rows, options):
    assert_lightgbms_bins(awkward_columns(rows, seed=rows), tmp_path, device, **options)


@pytest.mark.parametrize("options", SETTINGS, ids=str)
def test_categorical_columns(tmp_path, device, options):
    random = np.random.default_rng(0)
    few, many = random.integers(0, 6, 2000), random.zipf(1.3, 2000).clip(max=5000)
    gapped = np.where(random.random(2000) < 0.2, np.nan, few)
    x = np.stack([few, many, gapped, few - 2, few + 0.7], axis=1)
    assert_lightgbms_bins(x, tmp_path, device, categorical=range(5), **options)


def test_integers_are_lightgbms_once_they_are_float32(tmp_path):
    x = 2**24 + np.arange(60).reshape(-1, 1) // 3
    exact, rounded = (rowbin.Binner.fit(m).transform(m).to_dense() for m in (x, np.float32(x)))
    assert_same(rounded, lightgbm_bins(x, tmp_path))
    assert len(np.unique(exact)) == 20 > len(np.unique(rounded))


def test_ordered_categories_are_lightgbms_once_they_are_codes(tmp_path):
    import pandas as pd

    sizes = ["small"] * 5 + ["medium"] * 9 + ["large"] * 7 + [None] * 4
    frame = pd.DataFrame({"size": pd.Categorical(sizes, ["small", "medium", "large"], True)})
    codes = frame["size"].cat.codes.replace(-1, np.nan).to_frame("size")
    named, numeric = (rowbin.Binner.fit(f).transform(f).to_dense() for f in (frame, codes))
    assert_same(numeric, lightgbm_bins(frame, tmp_path))
    assert not np.array_equal(named, numeric)


def test_lightgbms_dense_rows_give_its_histogram(device):
    """Read from LightGBM 4.7's memory, for seven features of which two are bundled."""
    values = [[1, 1, 1, 1, 1, 1], [2, 1, 2, 2, 1, 2], [2, 2, 1, 1, 2, 3], [1, 2, 2, 2, 2, 4]]
    offsets = np.uint32([0, 3, 6, 9, 12, 15, 20])
    sums = [0, 9, 6, 0, 3, 12, 0, 5, 10, 0, 5, 10, 0, 3, 12, 0, 1, 2, 4, 8]
    bins = rowbin.Bins.from_row_wise(None, np.uint8(values), offsets, device=device)
    assert np.ravel(host(bins.histogram(on(device, np.float32([1, 2, 4, 8]))))).tolist() == sums


@pytest.mark.parametrize("folder", ["agaricus", "lambdarank", "mq2008", "sms_tfidf", "trec_news"])
def test_public_sparse_files(tmp_path, shared_data, device, folder):
    from sklearn.datasets import load_svmlight_file

    largest = max((shared_data / folder).iterdir(), key=lambda path: path.stat().st_size)
    x = load_svmlight_file(largest, zero_based=True)[0]
    most_cells = 2_000_000  # LightGBM writes every one as text
    assert_lightgbms_bins(x[: most_cells // x.shape[1]], tmp_path, device)


@pytest.mark.parametrize("name", ["binary/binary.train", "regression/regression.test"])
def test_public_dense_files(tmp_path, shared_data, device, name):
    x = np.loadtxt(shared_data / name)[:, 1:]
    assert_lightgbms_bins(x, tmp_path, device)
