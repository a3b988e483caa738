"""A kernel stays inside its arguments, and a fault names the user's line and leaves the process usable."""

import contextlib

import numpy as np
import pytest

import toprope
from support.tile_programs import Writer

COUNT = 1000


@pytest.fixture(scope="module", params=["adjacent", "strided", "scattered"])
def shifted_copy(request):
    """target[to + i] = source[start + i] for 256 values of i, with no mask."""
    w = Writer(np.zeros(1, np.float32), np.zeros(1, np.float32), 0, 0, 1)
    source, target, start, to, one = w.params
    places = w.iota(256)
    if request.param != "adjacent":
        places = w.op("mul", places, one) if request.param == "strided" else w.op("xor", places, one)
    w.at("copy.py", 7)
    values = w.load(w.offset(source, w.op("add", places, start)))
    w.at("copy.py", 8)
    w.store(w.offset(target, w.op("add", places, to)), values)
    return w.program()


def test_the_slack_after_a_storage_reads_zeros_and_drops_writes(shifted_copy, device):
    source, target = device.put(np.arange(COUNT, dtype=np.float32)), device.put(np.full(COUNT, -1, np.float32))
    shifted_copy(1, source, target, COUNT - 130, COUNT - 201, 1)
    expected = np.full(COUNT, -1, np.float32)
    expected[COUNT - 201 :] = [*range(COUNT - 130, COUNT), *[0] * 71]
    np.testing.assert_array_equal(device.get(target), expected)


def test_a_view_reads_its_storage_but_writes_only_itself(shifted_copy, device):
    source, target = device.put(np.arange(COUNT, dtype=np.float32)), device.put(np.zeros(COUNT, np.float32))
    for run in [shifted_copy] + [shifted_copy.interpret] * (device.name == "cpu"):
        for start in (-500, -130, 0, 244, 300):
            run(1, source[500:510], target[:256], start, 0, 1)
            wanted = np.arange(500 + start, 756 + start)
            np.testing.assert_array_equal(device.get(target)[:256], wanted * (wanted < COUNT))
        with pytest.raises(toprope.KernelError, match=r"copy.py:7: .* element -501 of `arg0`"):
            run(1, source[500:510], target, -501, 0, 1)
            toprope.synchronize()
        with pytest.raises(toprope.KernelError, match=r"copy.py:8: .* element 255 of `arg1`, which spans 255 elements"):
            run(1, source, target[:255], 0, 0, 1)
            toprope.synchronize()
        assert not device.get(target)[256:].any()


@pytest.mark.parametrize("shape", [(2, 3, 8), (2, 4, 128)])
@pytest.mark.parametrize("kind", ["store", "atomic"])
def test_a_write_faults_just_if_it_leaves_a_strided_view(device, rng, shape, kind):
    """A masked box with any corner and pitches is written to random slices of one array."""
    memory = np.zeros((5, 7, 3 * shape[2]), np.float32)
    w = Writer(memory, *[0] * 6)
    places, mask = w.op("add", w.params[1], w.coordinate(shape, 2)), w.constant(True, "bool")
    for axis in range(3):
        mask = w.op("and", mask, w.op("lt", w.coordinate(shape, axis), w.params[4 + axis]))
        places = w.op("add", places, w.op("mul", w.coordinate(shape, axis), w.params[2 + axis])) if axis < 2 else places
    pointers, ones = w.offset(w.params[0], places), w.constant(1, "float32", shape)
    w.store(pointers, ones, mask) if kind == "store" else w.atomic("exchange", pointers, ones, mask)
    program, numbers, outcomes = w.program(), np.arange(memory.size).reshape(memory.shape), set()
    for _ in range(150):
        starts = [rng.choice([0, 0, 1, size // 3]) for size in memory.shape]
        ends = [rng.choice([size, size - 1, size // 3 * 2 + 1]) for size in memory.shape[1:]]
        cut = tuple(map(slice, starts, [4, *ends], rng.choice([1, 1, 1, 2], 3)))
        own = numbers[cut]
        pitches = [stride // own.itemsize - rng.choice([0] * 7 + [4]) for stride in own.strides[:2]]
        corner, counts = rng.choice([0, 0, 4, shape[2] + 4]), [rng.choice([1, size, size]) for size in shape]
        touched = own.flat[0] + corner + np.tensordot([*pitches, 1], np.indices(counts), 1)
        is_inside = np.isin(touched, own).all()
        outcomes.add(is_inside)
        for run in [program] + [program.interpret] * (device.name == "cpu"):
            placed = device.put(memory)
            with contextlib.nullcontext() if is_inside else pytest.raises(toprope.KernelError, match="out of range"):
                run(1, placed[cut], *map(int, [corner, *pitches, *counts]))
                toprope.synchronize()
            written = np.flatnonzero(device.get(placed))
            assert np.isin(written, own).all()
            assert not is_inside or np.array_equal(written, np.unique(touched))
    assert len(outcomes) == 2


def test_an_element_that_is_partly_past_its_storage_is_a_fault(device):
    w = Writer(np.zeros(1, np.uint8), np.zeros(1, np.int32))
    w.write(w.params[1], w.read(w.bitcast(w.params[0], "int32", pointer=True), (2,)))
    with pytest.raises(toprope.KernelError, match="load out of range"):
        w.program()(1, device.put(np.ones(6, np.uint8)), device.put(np.zeros(2, np.int32)))
        toprope.synchronize()


@pytest.mark.parametrize(
    ("start", "to", "message"),
    [
        (COUNT - 127, 0, "copy.py:7: load out of range: it reaches element 1128 of `arg0`, which spans 1000 elements"),
        (0, -1, "copy.py:8: store out of range: it reaches element -1 of `arg1`"),
        (0, 1 << 30, "copy.py:8: store out of range"),
    ],
)
def test_an_access_further_out_is_a_fault(shifted_copy, device, start, to, message):
    source, target = device.put(np.ones(COUNT, np.float32)), device.put(np.zeros(COUNT + 8, np.float32))
    with pytest.raises(toprope.KernelError, match=message):
        shifted_copy(1, source, target[8:], start, to, 1)
        toprope.synchronize()
    shifted_copy(1, source, target[8:], 0, 0, 1)
    assert device.get(target)[:264].tolist() == [0] * 8 + [1] * 256


def test_a_search_that_runs_off_its_tensor_ends(device):
    haystack = np.zeros(5, np.int32)
    w = Writer(haystack)
    w.begin_while(w.constant(True, "bool"))
    place = w.carry(w.int(0))
    [end] = w.end_while(w.op("eq", w.load(w.offset(w.params[0], place)), 0), [w.op("add", place, 1)])
    w.store(w.params[0], end)
    with pytest.raises(toprope.KernelError, match="load out of range"):
        w.program()(2, device.put(haystack))
        toprope.synchronize()


def test_a_failed_check_gives_its_text_as_written(device):
    values = np.ones(100, np.int32)
    w = Writer(values)
    w.at("检查 it.py", 3)
    w.check(w.op("gt", w.read(w.params[0], (100,)), 0), 'x "must" be {} %s\n')
    program = w.program()
    program(1, device.put(values))
    values[99] = 0
    with pytest.raises(toprope.KernelError, match=r'检查 it.py:3: assertion failed: x "must" be { } %s'):
        program(1, device.put(values))
        toprope.synchronize()


def test_a_pointer_may_come_from_either_argument_or_from_memory(device):
    first, second = device.put(np.arange(64, dtype=np.int32)), device.put(-np.arange(64, dtype=np.int32))
    table = np.array([second.ctypes.data if device.name == "cpu" else second.data_ptr()])
    out = np.zeros((2, 64), np.int32)
    w = Writer(out, out, table, out)
    chosen = w.map("select", w.op("eq", w.program_id(0), 0), *w.params[:2])
    loaded = w.bitcast(w.load(w.params[2]), "int32", pointer=True)
    total = w.op("add", w.read(chosen, (64,)), w.op("mul", w.read(loaded, (64,)), 10))
    w.write(w.offset(w.params[3], w.op("mul", w.program_id(0), 64)), total)
    out = device.put(out)
    w.program()(2, first, second, device.put(table), out)
    np.testing.assert_array_equal(device.get(out), np.outer([-9, -11], np.arange(64)))
