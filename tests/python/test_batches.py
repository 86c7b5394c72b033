"""Tables that come in batches, by every route, and objects made of the rows of others."""

import decimal
import io
import itertools
import subprocess
import weakref
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
import scipy.sparse
from arrays import assert_same, assert_same_state, features, on

import rowbin

INTEGERS = [
    pa.int8(),
    pa.uint8(),
    pa.int16(),
    pa.uint16(),
    pa.int32(),
    pa.uint32(),
    pa.int64(),
    pa.uint64(),
]
FLOATS = [pa.float16(), pa.float32(), pa.float64()]
DECIMALS = [pa.decimal32(9, 2), pa.decimal64(18, 3), pa.decimal128(38, 18), pa.decimal256(70, 30)]
TEXTS = [pa.string(), pa.large_string(), pa.string_view()]
WORDS = ["apple", "Pear", "Łódź", "a name of more than twelve bytes", "x,y", "東京"]
UNITS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
OPTIONS = {
    "label": "y",
    "query": "q",
    "categorical": ["id", "big"],
    "sample_rows": 150,
    "max_bin": 30,
}


def random_table(random, rows=400):
    def some(values):
        pattern = random.choice([0, 0.05, 0.6])
        return [None if random.random() < pattern else value for value in values.tolist()]

    return {
        "y": random.choice(["no", "Yes"], rows).tolist(),
        "q": [f"q{query}" for query in np.sort(random.integers(0, 30, rows))],
        "whole": some(random.integers(0, 100, rows) * (random.random(rows) < 0.5)),
        "real": some(random.integers(-400, 400, rows) / 4),
        "cents": some(random.integers(-99999, 99999, rows) / 100),
        "flag": some(random.integers(0, 2, rows)),
        "when": some(random.integers(-9, 20000, rows) * 86400),
        "span": some(random.integers(0, 86400, rows)),
        "word": some(random.choice(WORDS, rows)),
        "id": some(random.integers(0, 9, rows)),
        "big": some(2**60 + random.integers(0, 5, rows)),
        "none": [None] * rows,
    }


def pick(random, choices):
    return choices[random.integers(len(choices))]


def as_time(seconds, kind):
    if kind == pa.date32():
        return pa.array([s and s // 86400 for s in seconds], pa.int32()).view(kind)
    ticks = UNITS[getattr(kind, "unit", "ms")]
    storage = pa.int32() if kind.bit_width == 32 else pa.int64()
    return pa.array([s and s * ticks for s in seconds], storage).view(kind)


def typed(random, name, values, portable):
    """A portable type is one that every library and Parquet take."""
    unit = pick(random, list(UNITS)[portable:])
    if name == "cents" and random.random() < 0.8:
        exact = [None if value is None else decimal.Decimal(str(value)) for value in values]
        return pa.array(exact, DECIMALS[2] if portable else pick(random, DECIMALS))
    if name == "when":
        return as_time(
            values,
            pick(random, [pa.date32(), pa.date64(), pa.timestamp(unit), pa.timestamp(unit, "UTC")]),
        )
    if name == "span":
        return as_time(values, pick(random, [pa.duration(unit), pa.time32("ms"), pa.time64("us")]))
    if name in ("y", "q", "word"):
        if random.random() < 0.4:
            return (
                pa.array(values)
                .dictionary_encode()
                .cast(pa.dictionary(pick(random, INTEGERS[::2]), pa.string()))
            )
        return pa.array(values, pick(random, TEXTS[: 3 - portable]))
    kinds = {
        "real": FLOATS[portable:],
        "cents": [pa.float64()],
        "flag": [pa.bool_(), pa.int8()],
        "big": INTEGERS[-2:],
        "none": [pa.null(), pa.float32(), pa.string()],
    }
    return pa.array(values).cast(pick(random, kinds.get(name, INTEGERS + FLOATS[1:])))


def arrow_table(random, columns, *, portable=False):
    """Each column has its own type and chunks, and begins partway through its buffers."""
    arrays = {}
    for name, values in columns.items():
        lead = int(random.integers(0, 10))
        array = typed(random, name, values[:lead] + values, portable)[lead:]
        cuts = [0, *np.sort(random.integers(0, len(values), random.integers(0, 4))), len(values)]
        arrays[name] = pa.chunked_array([array[a:b] for a, b in itertools.pairwise(cuts)])
    return pa.table(arrays)


def as_csv(random, columns, folder):
    pyarrow.csv.write_csv(pa.table(columns), folder / "table.csv")
    return folder / "table.csv"


def as_parquet(random, columns, folder):
    table = arrow_table(random, columns, portable=True)
    pyarrow.parquet.write_table(
        table, folder / "table", row_group_size=int(random.integers(30, 500))
    )
    return folder / "table"


def as_numpy_pandas(random, columns, folder):
    return arrow_table(random, columns, portable=True).to_pandas(integer_object_nulls=True)


def as_duckdb(random, columns, folder):
    """DuckDB turns a duration into an interval, whose months have no length."""
    table = arrow_table(random, columns, portable=True)
    span = as_time(columns["span"], pa.time64("us"))
    return pytest.importorskip("duckdb").from_arrow(
        table.set_column(list(columns).index("span"), "span", span)
    )


ROUTES = {
    "csv": as_csv,
    "parquet": as_parquet,
    "pyarrow": lambda random, columns, _: arrow_table(random, columns),
    "reader": lambda random, columns, _: arrow_table(random, columns).to_reader(
        int(random.integers(5, 99))
    ),
    "record-batch": lambda random, columns, _: (
        arrow_table(random, columns).combine_chunks().to_batches()[0]
    ),
    "pandas": as_numpy_pandas,
    "pandas-objects": lambda _, columns, __: pd.DataFrame(columns, dtype=object),
    "pandas-arrow": lambda random, columns, _: arrow_table(
        random, columns, portable=True
    ).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda random, columns, _: pytest.importorskip("polars").from_arrow(
        arrow_table(random, columns, portable=True)
    ),
    "polars-as-pyarrow": lambda _, columns, __: pa.table(
        pytest.importorskip("polars").DataFrame(columns)
    ),
    "duckdb": as_duckdb,
}


@pytest.mark.parametrize("route", ROUTES)
def test_one_table_gives_one_digest_by_every_route(route, device, tmp_path):
    for seed in range(6):
        random = np.random.default_rng(seed)
        columns = random_table(random)
        wanted = rowbin.stage(pa.table(columns), seed=seed, device="cpu", **OPTIONS)
        staged = rowbin.stage(
            ROUTES[route](random, columns, tmp_path), seed=seed, device=device, **OPTIONS
        )
        assert_same_state(staged.binner, wanted.binner)
        assert staged.digest == wanted.digest
        again = rowbin.stage(
            ROUTES[route](random, columns, tmp_path), like=wanted, query="q", device=device
        )
        assert again.digest == wanted.digest


def test_a_table_gives_the_bins_of_its_matrix(device):
    x = features(70000)
    table = pa.Table.from_batches(pa.table({f"f{f}": x[:, f] for f in range(6)}).to_batches(9000))
    wanted = rowbin.Binner.fit(x, sample_rows=900)
    binner = rowbin.Binner.fit(table, sample_rows=900, device=device)
    assert_same(binner.state()["binner_edges"], wanted.state()["binner_edges"])
    for layout in ("auto", "sparse", "dense"):
        for given in (table, table.to_reader()):
            assert_same_state(
                binner.transform(given, layout=layout, device=device),
                wanted.transform(x, layout=layout),
            )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("sample_rows", [70_001, 2**18, 2**18 + 1])
def test_so_does_a_large_sample_of_one_batch(dtype, sample_rows, device):
    x = features(300_000).astype(dtype)
    table = pa.table({f"f{f}": pa.array(x[:, f], from_pandas=True) for f in range(6)})
    wanted = rowbin.Binner.fit(x, sample_rows=sample_rows)
    binner = rowbin.Binner.fit(table, sample_rows=sample_rows, device=device)
    assert_same(binner.state()["binner_edges"], wanted.state()["binner_edges"])


KINDS = {"numpy": np.asarray, "scipy": scipy.sparse.csr_array, "pandas": pd.DataFrame}


def cut(x, step, kind):
    return (KINDS[kind](x[first : first + step]) for first in range(0, len(x), step))


@pytest.mark.parametrize("kind", KINDS)
def test_batches_give_what_the_whole_gives(kind, device):
    x = features(2000)
    whole = rowbin.Binner.fit(KINDS[kind](x), sample_rows=100, seed=3)
    binner = rowbin.Binner.fit_batches(
        cut(x, 333, kind), total_rows=2000, sample_rows=100, seed=3, device=device
    )
    assert_same_state(binner, whole)
    assert_same_state(
        binner.transform_batches(cut(x, 333, kind), device=device), whole.transform(x)
    )
    for call in (rowbin.Binner.fit_batches, binner.transform_batches):
        with pytest.raises(ValueError, match="total_rows is 2001, but the batches hold 2000"):
            call(cut(x, 333, kind), total_rows=2001)


def test_without_a_row_count_the_sample_follows_the_seed_alone():
    x = features(2000)

    def edges(kind, step, seed=3):
        binner = rowbin.Binner.fit_batches(cut(x, step, kind), sample_rows=100, seed=seed)
        return binner.state()["binner_edges"].tobytes()

    assert len({edges(kind, step) for kind in KINDS for step in (2000, 77)}) == 1
    assert edges("pandas", 2000, seed=4) != edges("pandas", 2000)
    rows = np.arange(100000.0)[:, None]
    median = rowbin.Binner.fit_batches(cut(rows, 999, "pandas"), sample_rows=2000, max_bin=3).edges(
        0
    )[1]
    assert 46000 < median < 54000


def test_batches_may_differ_in_types_order_and_dictionaries():
    batches = [
        pd.DataFrame({"a": [1, 2], "b": [np.nan, np.nan]}),
        pa.table({"b": pa.array(["y", "x"]).dictionary_encode(), "a": [0.5, None]}),
        pd.DataFrame({"a": [3, 3], "b": pd.Categorical(["y", "z"], ["z", "unused", "y"])}),
    ]
    whole = pd.DataFrame({"a": [1, 2, 0.5, None, 3, 3], "b": [None, None, "y", "x", "y", "z"]})
    binner = rowbin.Binner.fit_batches(batches, min_data_in_bin=1)
    assert_same_state(binner, rowbin.Binner.fit(whole, min_data_in_bin=1))
    assert_same_state(binner.transform_batches(batches), binner.transform(whole))
    mixed = [pd.DataFrame({"a": [10, 9]}), pd.DataFrame({"a": ["x", "9"]})]
    with pytest.raises(TypeError, match="column 'a' has numbers in one batch"):
        rowbin.Binner.fit_batches(mixed)
    assert rowbin.Binner.fit_batches(mixed, categorical="a").category_names(0) == ("10", "9", "x")


def test_a_failing_producer_is_heard_and_its_batches_are_let_go():
    lent = []

    def batches():
        for _ in range(4):
            assert not any(each() is not None for each in lent[:-1])
            values = np.arange(9.0)
            lent.append(weakref.ref(values))
            yield pa.record_batch({"a": values})
        raise OSError("the disk is gone")

    binner = rowbin.Binner.from_edges([[1]])
    for call in (rowbin.Binner.fit_batches, binner.transform_batches):
        with pytest.raises(OSError, match="the disk is gone"):
            call(batches())
    for call in (rowbin.Binner.fit, binner.transform):
        with pytest.raises(ValueError, match="the disk is gone"):
            call(pa.RecordBatchReader.from_batches(pa.schema({"a": pa.float64()}), batches()))
    assert not any(each() is not None for each in lent)


def test_bins_concatenate_whatever_their_layouts(device):
    x = features(900)
    binner = rowbin.Binner.fit(x)
    forms = [
        {"layout": "dense"},
        {"value_bits": 32},
        {"layout": "dense", "value_bits": 16},
        {"layout": "sparse"},
    ]
    parts = [
        binner.transform(rows, device=device, **form)
        for rows, form in zip(np.split(x, [300, 300, 700]), forms, strict=True)
    ]
    parts[1:] = [parts[1], binner.transform(x[:0]), *parts[2:]]
    for form in ({}, *forms):
        assert_same_state(rowbin.Bins.concatenate(parts, **form), binner.transform(x, **form))
    with pytest.raises(ValueError, match="one binner"):
        rowbin.Bins.concatenate([parts[0], rowbin.Binner.fit(x, max_bin=5).transform(x)])
    with pytest.raises(TypeError, match=r"parts\[1\] is a ndarray"):
        rowbin.Bins.concatenate([parts[0], x])


def test_metadata_splits_into_folds_and_joins_again(device):
    meta = rowbin.Metadata(
        5,
        label=range(5),
        weight=[1, 3, 5, 7, 9],
        init_score=np.arange(10.0).reshape(5, 2),
        query_boundaries=[0, 2, 3, 5],
        device=device,
    )
    folds = [meta.take(on(device, [0, 1, 2])), meta.take([]), meta.take([3, 4])]
    assert folds[0].query_weight.numpy().tolist() == [2, 5]
    assert_same_state(rowbin.Metadata.concatenate(folds), meta)
    with pytest.raises(ValueError, match="together"):
        meta.take([0, 2, 1])


@pytest.mark.parametrize(
    "kind",
    [
        list,
        np.array,
        pd.Series,
        pd.Categorical,
        pa.array,
        lambda ids: pa.chunked_array([ids[:2], ids[2:]]),
    ],
)
def test_query_ids_of_any_type(kind):
    for hat, bag in (("hat", "bag"), (2**62 + 1, 2**62), (0.5, -1.5)):
        order, boundaries = rowbin.group_rows(kind([hat, bag, hat, bag, hat]))
        assert (order.tolist(), boundaries.tolist()) == ([0, 2, 4, 1, 3], [0, 3, 5])
    meta = rowbin.Metadata(3)
    meta.set_query(ids=kind(["hat", "hat", "bag"]))
    assert meta.query_boundaries.numpy().tolist() == [0, 2, 3]
    with pytest.raises(ValueError, match=r"query_ids\[2\] is 'hat', but that query ended"):
        meta.set_query(ids=kind(["hat", "bag", "hat"]))
    with pytest.raises(ValueError, match=r"ids\[1\] is missing"):
        rowbin.group_rows(kind(["hat", None, "hat"]))


def test_staging_a_frame_says_what_it_assumes_and_refuses():
    frame = pd.DataFrame({"y": ["a", "b"], "w": [1, 2], "x": [3, 4], "z": [[1], [2]]})
    staged = rowbin.stage(frame, weight="w", ignore=["z"])
    assert staged.notes == ("the labels are in column 'y'",)
    assert (staged.binner.column_names, staged.binner.class_names) == (("x",), ("a", "b"))
    assert staged.metadata.weight.numpy().tolist() == [1, 2]
    assert rowbin.stage(frame[["x"]], like=staged).metadata.label is None
    for options, words in [
        ({"label": "nope"}, "no such column"),
        ({"label": "y", "weight": 0}, "another option has taken"),
        ({"label": "w", "weight": "y"}, "'y' is text"),
        ({"separator": ","}, "separator is no option"),
        ({"like": staged}, "the label could be 'y' or 'w'"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            rowbin.stage(frame, **options)
    with pytest.raises(ValueError, match="row 1 is not a class"):
        rowbin.stage(pd.DataFrame({"y": ["a", "c"], "x": 1}), like=staged)


def test_the_command_names_the_route_for_parquet(tmp_path):
    pd.DataFrame({"y": [1, 2], "x": [3, 4]}, index=[5, 9]).to_parquet(tmp_path / "a", index=True)
    assert rowbin.stage(tmp_path / "a").binner.column_names == ("x",)
    command = Path(rowbin.__file__).parent / "bin" / "rowbin"
    ran = subprocess.run([command, "stage", tmp_path / "a"], capture_output=True, text=True)
    assert ran.returncode != 0
    assert "rowbin[parquet]" in ran.stderr
    with pytest.raises(ValueError, match="Parquet file, which Python reads by its path"):
        rowbin.stage(io.BytesIO((tmp_path / "a").read_bytes()))
