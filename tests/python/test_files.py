import bz2
import io
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.numpy
from arrays import assert_same, host

import rowbin

VERSION_1 = Path(__file__).parent / "fixtures" / "version_1.safetensors"

FRUIT = """\
fruit,basket,mass,colour,trust
pear,north,150.5,green,1
apple,north,120,red,2
apple,north,NA,green,1
plum,south,40.25,"red, dark",0.5
apple,south,130,red,1
pear,south,160,green,1
"""
FRUIT_OPTIONS = {"query": "basket", "weight": "trust", "min_data_in_bin": 1}


@pytest.fixture
def fruit_file(tmp_path):
    path = tmp_path / "fruit.csv"
    path.write_text(FRUIT)
    (tmp_path / "fruit.csv.init").write_text("".join(f"{r}\t{r + 10}\t-0.5\n" for r in range(6)))
    return path


@pytest.fixture
def saved(fruit_file, tmp_path):
    path = tmp_path / "fruit.safetensors"
    rowbin.stage(fruit_file, device="cpu", **FRUIT_OPTIONS).save(path)
    return path


def assert_is_fruit(data):
    assert data.binner.column_names == ("mass", "colour")
    assert data.binner.class_names == ("apple", "pear", "plum")
    assert data.binner.category_names("colour") == ("green", "red", "red, dark")
    bins = host(data.bins.to_dense())
    assert bins[:, 0].tolist() == [4, 2, 6, 1, 3, 5]
    assert data.binner.categories("colour")[bins[:, 1]].tolist() == [0, 1, 0, 2, 1, 0]
    assert host(data.metadata.label).tolist() == [1, 0, 0, 2, 0, 1]
    assert host(data.metadata.weight).tolist() == [1, 2, 1, 0.5, 1, 1]
    assert host(data.metadata.query_boundaries).tolist() == [0, 3, 6]
    assert host(data.metadata.init_score).tolist() == [[r, r + 10, -0.5] for r in range(6)]


def test_a_table_stages_saves_and_loads(fruit_file, tmp_path, device):
    data = rowbin.stage(fruit_file, device=device, **FRUIT_OPTIONS)
    assert_is_fruit(data)
    assert data.bins.device.startswith(device)
    assert "commas, a header on line 1" in data.notes[0]
    data.save(tmp_path / "out")
    loaded = rowbin.load(tmp_path / "out", device=device)
    assert_is_fruit(loaded)
    assert loaded.metadata.device.startswith(device)
    assert loaded.digest == data.digest == rowbin.load(tmp_path / "out", "cpu").digest
    assert pickle.loads(pickle.dumps(data)).digest == data.digest


def test_a_version_1_file_still_opens(device):
    assert_is_fruit(rowbin.load(VERSION_1, device))


@pytest.mark.parametrize("options", [{}, {"max_bin": 7, "absent": "missing", "sample_rows": 50}])
@pytest.mark.parametrize("layout", ["sparse", "dense"])
def test_libsvm_gives_what_its_arrays_give(tmp_path, device, options, layout):
    sparse = pytest.importorskip("scipy.sparse")
    random = np.random.default_rng(6)
    X = sparse.random_array((200, 30), density=0.3, format="csr", rng=random)
    label = random.integers(0, 5, 200)
    with (tmp_path / "data").open("w") as file:
        for row in range(200):
            entries = slice(*X.indptr[row : row + 2])
            pairs = zip(X.indices[entries], X.data[entries].tolist(), strict=True)
            print(label[row], *(f"{index}:{value!r}" for index, value in pairs), file=file)
    data = rowbin.stage(tmp_path / "data", device=device, layout=layout, **options)
    binner = rowbin.Binner.fit(X, **options)
    wanted = rowbin.Staged(
        binner, binner.transform(X, layout=layout), rowbin.Metadata(200, label=label)
    )
    assert_same(data.bins.values, host(wanted.bins.values))
    assert data.digest == wanted.digest


def test_the_command_writes_the_same_file(fruit_file, saved, tmp_path):
    command = [
        sys.executable,
        "-m",
        "rowbin",
        "stage",
        fruit_file,
        "--json",
        "-o",
        tmp_path / "out",
    ]
    command += ["--query", "basket", "--weight", "trust", "--min-data-in-bin", "1"]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert report["digest"] == rowbin.load(saved).digest
    assert (tmp_path / "out").read_bytes() == saved.read_bytes()


def test_any_runtime_opens_the_file(saved):
    arrays = safetensors.numpy.load_file(saved)
    assert arrays["init_score"].shape == (3, 6)
    assert arrays["values"].shape == (6, 2)
    assert arrays["query_boundaries"].tolist() == [0, 3, 6]
    content = saved.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])
    for name, array in arrays.items():
        assert (start + header[name]["data_offsets"][0]) % array.itemsize == 0


def test_like_matches_columns_and_categories_by_name(saved, device):
    train = rowbin.load(saved, device)
    text = "Colour;extra;fruit;MASS\nred;1;plum;40,25\nblue;2;pear;\n"
    test = rowbin.stage(io.StringIO(text), like=train, label="fruit", device=device)
    assert test.binner is train.binner
    red = host(train.bins.to_dense())[1, 1]
    assert host(test.bins.to_dense()).tolist() == [[1, red], [6, 0]]
    assert host(test.metadata.label).tolist() == [2, 1]
    assert any('"extra"' in note and "dropped" in note for note in test.notes)
    assert any('"blue"' in note and "bin 0" in note for note in test.notes)


def test_open_files_are_read(tmp_path):
    text = "".join(f"{row % 3} 1:{row} 4:0.5\n" for row in range(30_000)).encode()
    (tmp_path / "plain").write_bytes(text)
    (tmp_path / "packed").write_bytes(bz2.compress(text))
    with bz2.open(tmp_path / "packed") as file:
        assert rowbin.stage(file).digest == rowbin.stage(str(tmp_path / "plain")).digest
    with pytest.raises(ValueError, match=r"packed, line \d+: .*--encoding.*compressed"):
        rowbin.stage(tmp_path / "packed")
    (tmp_path / "packed").write_bytes(bz2.compress(text)[:-20])
    with bz2.open(tmp_path / "packed") as file, pytest.raises(EOFError):
        rowbin.stage(file)


def test_options_take_python_values():
    text = '"a,b",c,2,e\n1,2,3,4\n5,6,7,-999\n'
    data = rowbin.stage(
        io.StringIO(text),
        header=True,
        labels=False,
        ignore=["a,b", 1],
        missing=[-999],
        categorical=(),
        sample_rows=None,
        value_bits=32,
        query=None,
    )
    assert data.binner.column_names == ("2", "e")
    assert data.metadata.label is None
    assert data.bins.value_bits == 32
    assert data.binner.missing_bins[1] >= 0


@pytest.mark.parametrize(
    ("arguments", "kind", "words"),
    [
        ({"max_bins": 3}, TypeError, "no option 'max_bins'"),
        ({"max_bin": 1}, ValueError, "from 2 to 65536"),
        ({"label": "price"}, ValueError, '"price", but there is no such column'),
        ({"like": "train.csv"}, TypeError, "staged data"),
        ({"weight_file": Path("absent.weight")}, FileNotFoundError, "absent.weight"),
    ],
)
def test_bad_arguments_are_named(fruit_file, arguments, kind, words):
    with pytest.raises(kind, match=words):
        rowbin.stage(fruit_file, **arguments)


def test_system_errors_keep_their_kind(saved, tmp_path):
    for call in (rowbin.stage, rowbin.load, rowbin.load(saved).save):
        with pytest.raises(FileNotFoundError, match="nowhere"):
            call(tmp_path / "nowhere" / "file")


def test_a_signal_stops_a_read_that_waits():
    reading, writing = os.pipe()
    main, done = threading.get_ident(), threading.Event()

    def interrupt(*_):
        if not done.is_set():
            done.set()
            raise TimeoutError

    def keep_signalling():
        while not done.wait(0.1):
            signal.pthread_kill(main, signal.SIGUSR1)

    rowbin.backends()
    before = signal.signal(signal.SIGUSR1, interrupt)
    sender = threading.Thread(target=keep_signalling)
    try:
        with pytest.raises(TimeoutError):
            sender.start()
            rowbin.stage(f"/dev/fd/{reading}", device="cpu")
    finally:
        done.set()
        sender.join()
        signal.signal(signal.SIGUSR1, before)
        os.close(reading)
        os.close(writing)


class InterruptError(Exception):
    pass


def interrupt_soon(seconds):
    """Raises in the main thread, as Ctrl-C does, after that much of the process's CPU time."""

    def interrupt(*_):
        raise InterruptError

    signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, seconds)


def test_a_signal_stops_a_table_that_is_already_read():
    class Source(io.StringIO):
        def read(self, size):
            text = super().read(size)
            if size and not text:
                self.finished = time.process_time()
                interrupt_soon(0.05)
            return text

    source = Source("y,id\n" + "".join(f"1,n{row * 7919 % 2000003}\n" for row in range(2_000_000)))
    with pytest.raises(InterruptError):
        rowbin.stage(source, device="cpu", threads=1)
    assert time.process_time() - source.finished < 0.35


@pytest.fixture
def wide_file(tmp_path):
    path = tmp_path / "wide"
    path.write_text("".join(f"1 {row}:1\n" for row in range(10_000)))  # 200 MB as dense 16 bits
    return path


def test_a_signal_stops_a_save_and_leaves_the_old_file(wide_file, tmp_path):
    data = rowbin.stage(wide_file, device="cpu", layout="dense", value_bits=16)
    (tmp_path / "out").write_text("old")
    with pytest.raises(InterruptError):
        interrupt_soon(0.02)
        data.save(tmp_path / "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "wide"]
    assert (tmp_path / "out").stat().st_size == len("old")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_command_with_no_partial_file(wide_file, tmp_path, number):
    command = [sys.executable, "-m", "rowbin", "stage", wide_file, "-q", "-o", tmp_path / "out"]
    command += ["--backend=cpu", "--layout=dense", "--value-bits=16"]
    with subprocess.Popen(
        command,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        while not any(tmp_path.glob("*.tmp")):
            assert process.poll() is None
            time.sleep(0.001)
        process.send_signal(number)
    assert process.returncode == -number
    assert [path.name for path in tmp_path.iterdir() if path.name != "out"] == ["wide"]


def test_a_failure_carries_the_notes():
    with pytest.raises(ValueError, match="line 4") as failure:
        rowbin.stage(io.StringIO("y,a\n1,2\n,\n,3\n"))
    assert "line 3: skipped as an empty row" in failure.value.__notes__[0]


@pytest.mark.parametrize(
    "options", [{"sample_rows": 0}, {"sample_rows": 20, "seed": 2**63}, {"seed": 2**64 - 1}]
)
def test_stage_and_fit_sample_by_one_rule(options):
    X = np.random.default_rng(3).integers(0, 1000, (100, 1))
    text = "".join(f"{value}\n" for value in X[:, 0])
    staged = rowbin.stage(io.StringIO(text), labels=False, **options)
    assert_same(staged.binner.edges(0), rowbin.Binner.fit(X, **options).edges(0))


@pytest.mark.parametrize("dtype", ["F8_E4M3", "F8_E5M2", "BF16"])
def test_a_tensor_that_numpy_lacks_is_refused(tmp_path, dtype):
    shape = [1] if dtype == "BF16" else [2]
    tensor = {"dtype": dtype, "shape": shape, "data_offsets": [0, 2]}
    header = json.dumps({"__metadata__": {"rowbin_format": "1"}, "label": tensor}).encode()
    (tmp_path / "odd").write_bytes(len(header).to_bytes(8, "little") + header + bytes(2))
    with pytest.raises(ValueError, match=f"odd: its tensor 'label' is {dtype}"):
        rowbin.load(tmp_path / "odd")


def rewrite(path, change):
    with safetensors.safe_open(path, framework="numpy") as file:
        header = file.metadata()
    arrays = safetensors.numpy.load_file(path)
    change(header, arrays)
    safetensors.numpy.save_file(arrays, path, header)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda header, _: header.update(rowbin_format="2"), "format version 2.*upgrade"),
        (lambda header, _: header.pop("rowbin_format"), "not one that rowbin staged"),
        (lambda _, arrays: arrays.pop("weight"), "damaged: its digest"),
        (lambda _, arrays: arrays.update(label=arrays["label"] + 1), "damaged: its digest"),
        (lambda _, arrays: arrays["binner_class_names"].fill(65), "damaged: its names_digest"),
    ],
)
def test_a_changed_file_is_refused(saved, change, words):
    rewrite(saved, change)
    with pytest.raises(ValueError, match=f"fruit.safetensors: .*{words}"):
        rowbin.load(saved)


def test_contents_are_checked_under_a_right_digest(saved):
    rewrite(saved, lambda _, arrays: arrays["values"].fill(99))
    with pytest.raises(ValueError, match="arrays give") as damaged:
        rowbin.load(saved)
    rewrite(saved, lambda header, _: header.update(digest=str(damaged.value).split("'")[-2]))
    with pytest.raises(ValueError, match=r"values.* 99"):
        rowbin.load(saved)


def test_no_cut_or_flipped_byte_goes_unnoticed(saved):
    content = saved.read_bytes()
    for place in range(0, len(content), 7):
        flipped = content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]
        for damaged in (content[:place], flipped):
            saved.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"fruit\.safetensors"):
                rowbin.load(saved, "cpu")


def test_parts_must_belong_together(saved):
    data = rowbin.load(saved)
    with pytest.raises(ValueError, match="5 rows, but the bins have 6"):
        rowbin.Staged(data.binner, data.bins, rowbin.Metadata(5))
    with pytest.raises(ValueError, match="feature offsets"):
        rowbin.Staged(rowbin.Binner.from_edges([[1], [2]]), data.bins, data.metadata)


@pytest.mark.parametrize("name", ["mq2008/test.txt", "trec_news/trec_news_2018.train"])
def test_public_files_match_scikit_learn(shared_data, name, device):
    datasets = pytest.importorskip("sklearn.datasets")
    X, label, ids = datasets.load_svmlight_file(shared_data / name, zero_based=True, query_id=True)
    binner = rowbin.Binner.fit(X)
    metadata = rowbin.Metadata(len(label), label=label)
    metadata.set_query(ids=ids)
    wanted = rowbin.Staged(binner, binner.transform(X), metadata)
    assert rowbin.stage(shared_data / name, device=device).digest == wanted.digest
