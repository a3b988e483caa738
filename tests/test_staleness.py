"""A kernel never runs code that was compiled for other values, and is not translated again without cause."""

import collections
import dataclasses
import enum
import functools
import logging
import math
import os
import random
import threading
import types

import numpy as np
import pytest
import torch

import toprope
from support.languages import LANGUAGES, results, tl, triton
from toprope.compat import pypto

FACTOR = 1
CASES = []


def case(function):
    """It gives `read()` and `change()`. Python's own call of `read` is the reference."""
    CASES.append(function)
    return function


def setting(owner, name, value=2):
    return lambda: setattr(owner, name, value)


def in_place(make, read, change):
    value = make()
    return lambda: read(value), lambda: change(value)


def put(key, item=2):
    return lambda value: value.__setitem__(key, item)


IN_PLACE = {
    "get": (lambda: {"a": 1}, lambda x: x.get("a", 0), put("a")),
    "get_of_a_new_key": (dict, lambda x: x.get("a", 1), put("a")),
    "renamed_key": (lambda: {"a": 1}, lambda x: "a" in x, lambda x: x.update(b=x.pop("a"))),
    "order_of_keys": (lambda: {1: 0, 2: 0}, lambda x: next(iter(x)), lambda x: x.update({1: x.pop(1)})),
    "len": (lambda: [0], len, lambda x: x.append(0)),
    "nested": (lambda: ([[1]],), lambda x: sum(x[0][0]), lambda x: x[0][0].append(1)),
    "last": (lambda: [1], lambda x: x[-1], lambda x: x.append(2)),
    "set": (set, lambda x: 3 in x, lambda x: x.add(3)),
    "deque": (lambda: collections.deque([1, 2]), lambda x: x[0], lambda x: x.rotate()),
    "ordered": (lambda: collections.OrderedDict.fromkeys([1, 2]), lambda x: next(iter(x)), lambda x: x.move_to_end(1)),
    "counter": (lambda: collections.Counter("a"), lambda x: x["a"], lambda x: x.update("a")),
    "user_dict": (lambda: collections.UserDict(a=1), lambda x: x["a"], put("a")),
    "bytearray": (lambda: bytearray(b"\1"), lambda x: x[0], put(0)),
    "numpy": (lambda: np.ones((2, 2)), lambda x: int(np.sum(x)), put((1, 1))),
    "numpy_view": (lambda: np.ones(6)[::2], lambda x: int(x[1]), lambda x: x.base.fill(2)),
    "numpy_objects": (lambda: np.array([{1: 1}]), lambda x: x[0][1], lambda x: x[0].update({1: 2})),
    "torch": (lambda: torch.ones(2, dtype=torch.bfloat16), lambda x: int(x[1]), put(1)),
    "torch_through_numpy": (lambda: torch.ones(2), lambda x: int(x.sum()), lambda x: x.numpy().fill(2)),
    "torch_shape": (lambda: torch.ones(2, 3), lambda x: x.shape[0], lambda x: x.t_()),
    "constexpr": (lambda: tl.constexpr(1), int, lambda x: setattr(x, "value", 2)),
    "true": (lambda: [1], lambda x: len(repr(x[0])), put(0, True)),
    "float": (lambda: [1], lambda x: len(repr(x[0])), put(0, 1.0)),
    "negative_zero": (lambda: [0.0], lambda x: int(math.copysign(2, x[0])), put(0, -0.0)),
    "numpy_zero": (lambda: [np.float32(0)], lambda x: int(math.copysign(2, x[0])), put(0, -np.float32(0))),
    "huge": (lambda: [2**70], lambda x: x[0] >> 70, put(0, 2**71)),
}
for name, parts in IN_PLACE.items():
    CASES.append(functools.update_wrapper(functools.partial(in_place, *parts), types.SimpleNamespace(__name__=name)))


@case
def global_of_a_nested_helper():
    def inner():
        return sum([FACTOR for _ in range(1)])

    return lambda: inner(), lambda: globals().update(FACTOR=FACTOR % 2 + 1)


@case
def shadowed_builtin():
    namespace = {}
    exec("def read(): return abs(-1)", namespace)
    return namespace["read"], lambda: namespace.update(abs=lambda x: 2)


@case
def rebound_helper():
    def helper():
        return 1

    def change():
        nonlocal helper
        helper = lambda: 2  # noqa: E731

    return lambda: helper(), change


@case
def defaults():
    def read(value=1):
        return value

    return read, setting(read, "__defaults__", (2,))


@case
def mutable_default():
    values = [1]
    return lambda *, values=values: values[0], lambda: values.insert(0, 2)


class Base:
    def __init__(self):
        self.size = 1

    def method(self):
        return self.size

    @property
    def derived(self):
        return self.method()


@case
def attribute_in_a_method():
    owner = Base()
    return owner.method, setting(owner, "size")


@case
def attribute_in_a_property():
    owner = Base()
    return lambda: owner.derived, setting(owner, "size")


@case
def overridden_method():
    kind = type("Derived", (Base,), {})
    owner = kind()
    return lambda: owner.derived, setting(kind, "method", lambda self: 2)


@case
def through_super():
    class Derived(Base):
        def method(self):
            return super().method()

    owner = Derived()
    return lambda: owner.method(), setting(owner, "size")


@case
def inherited_class_attribute():
    parent = type("Parent", (), {"size": 1})
    kind = type("Derived", (parent,), {})
    return lambda: kind().size, setting(parent, "size")


@case
def computed_attribute():
    values = {"size": 1}
    owner = type("Lazy", (), {"__getattr__": lambda self, name: values[name]})()
    return lambda: owner.size, lambda: values.update(size=2)


@case
def new_attribute():
    owner = types.SimpleNamespace()
    return lambda: getattr(owner, "size", 1), setting(owner, "size")


@case
def slots():
    owner = dataclasses.make_dataclass("Slots", ["size"], slots=True)(1)
    return lambda: dataclasses.astuple(owner)[0], setting(owner, "size")


@case
def module_by_a_computed_name():
    module, name = types.ModuleType("settings"), "size"
    module.size = 1
    return lambda: getattr(module, name), setting(module, "size")


@case
def thread_local():
    owner = threading.local()
    owner.size = 1
    return lambda: owner.size, setting(owner, "size")


@case
def enumeration():
    mode = enum.Enum("Mode", ["A", "B"])
    chosen = [mode.A]
    return lambda: chosen[0].value + (chosen[0] is mode.A) * 5, lambda: chosen.insert(0, mode.B)


@case
def sentinel():
    default = object()
    chosen = [default]
    return lambda: chosen[0] is default, lambda: chosen.insert(0, object())


@case
def partial():
    values = [1]
    return functools.partial(sum, values), lambda: values.append(1)


@case
def cleared_cache():
    values = [1]
    read = functools.lru_cache(lambda: values[0])
    return read, lambda: (values.insert(0, 2), read.cache_clear())


@case
def torch_module():
    model = torch.nn.Sequential(collections.OrderedDict(layer=torch.nn.Linear(1024, 1024)))
    return lambda: model.layer.in_features, setting(model.layer, "in_features")


@case
def environment():
    os.environ["SIZE"] = "1"
    return lambda: int(os.environ.get("SIZE")) + int(os.getenv("SIZE")), lambda: os.environ.update(SIZE="2")


def counted(language, read):
    """A launch that gives `read()` as the kernel saw it, and a list with an item for each translation."""
    walks = []

    def values(n):
        walks.append(None)
        return [int(read())]

    launch = language(values)[1]
    return lambda: results(launch, 1)[0], walks


@LANGUAGES
@pytest.mark.parametrize("make", CASES, ids=lambda make: make.__name__)
def test_a_change_is_seen_and_nothing_else_translates(language, make, monkeypatch):
    monkeypatch.setenv("SIZE", "")
    read, change = make()
    launch, walks = counted(language, read)
    before = read()
    assert launch() == launch() == before and len(walks) == 1
    change()
    assert launch() == launch() == read() != before and len(walks) == 2


def _imported():
    import os

    return int(os.environ["SIZE"])


@LANGUAGES
@pytest.mark.parametrize("source", ["file", "large", "import", "globals", "random"])
def test_what_cannot_be_compared_is_read_at_each_launch(language, source, tmp_path, monkeypatch):
    large, file = np.zeros(2**18), tmp_path / "size"
    read = {
        "file": lambda: file.read_text(),
        "large": lambda: large[-1],
        "import": _imported,
        "globals": lambda: globals()["FACTOR"],
        "random": lambda: random.getstate()[1][-1] // 2,
    }[source]
    launch, _ = counted(language, read)
    for turn, size in enumerate([1, 2, 2, 1]):
        large[-1] = size
        file.write_text(str(size))
        monkeypatch.setenv("SIZE", str(size))
        monkeypatch.setitem(globals(), "FACTOR", size)
        random.seed(0)
        random.getrandbits(64 * size)
        compiles = toprope.stats().compiles
        assert launch() == size
        assert turn < 2 or toprope.stats().compiles == compiles


@LANGUAGES
def test_what_the_kernel_does_not_read_may_change(language):
    state, owner, log = {"size": 1.5, "step": 0}, Base(), logging.getLogger(__name__)

    def read():
        log.debug("translating")
        return state["size"] * 2 + owner.derived

    launch, walks = counted(language, read)
    for step in range(3):
        owner.step = state["step"] = step
        state["size"] = float("1.5")
        assert launch() == 4
    assert len(walks) == 1


@LANGUAGES
def test_a_rebound_device_function_and_what_it_reads(language):
    jit = language.device_function
    sizes = [1]
    inner = jit(lambda: len(sizes))
    launch = language(lambda n: [inner()])[1]
    assert results(launch, 1) == [1]
    sizes.append(0)
    assert results(launch, 1) == [2]
    inner = jit(lambda: 3)
    assert results(launch, 1) == [3]


@dataclasses.dataclass(frozen=True)
class Frozen:
    value: object


class Model(Base):
    def __call__(self):
        return self.size + FACTOR

    def __repr__(self):
        return "Model"


def with_constant(language, read):
    walks = []

    def values(n, constant):
        walks.append(None)
        return [int(read(constant))]

    launch = language(values)[1]
    return lambda constant: results(lambda out: launch(out, constant), 1)[0], walks


@LANGUAGES
def test_a_constant_that_changes_in_place(language, monkeypatch):
    launch, walks = with_constant(language, lambda parts: parts["model"]() + parts["base"].size + len(parts["list"]))
    parts = {"model": Model(), "base": Base(), "list": []}
    monkeypatch.setitem(globals(), "FACTOR", 1)
    changes = [
        setting(parts["model"], "size"),
        setting(parts["base"], "size"),
        lambda: parts["list"].append(0),
        lambda: globals().update(FACTOR=2),
    ]
    assert launch(parts) == 3
    for count, change in enumerate(changes, 1):
        change()
        assert launch(parts) == launch(parts) == 3 + count and len(walks) == 1 + count


@LANGUAGES
def test_equal_constants_that_differ_and_new_ones_that_do_not(language):
    launch, walks = with_constant(language, lambda constant: len(repr(constant.value)))
    values = [1, 1.0, True, 0.0, -0.0, frozenset([1]), frozenset([True])]
    for value in values * 2:
        assert launch(Frozen(value)) == len(repr(value))
    assert len(walks) == len(values)


@LANGUAGES
def test_a_sentinel_is_not_its_like(language):
    first, second = Base(), Base()
    launch, _ = with_constant(language, lambda constant: (constant is first) + 2 * (constant is second))
    assert [launch(constant) for constant in (first, second, Base(), first)] == [1, 2, 0, 1]


def test_a_triton_local_that_starts_as_a_global(monkeypatch):
    @triton.jit
    def kernel(out):
        FACTOR = FACTOR + 1  # noqa: F823
        tl.store(out, FACTOR)

    for factor in (1, 2):
        monkeypatch.setitem(globals(), "FACTOR", factor)
        assert results(kernel[1,], 1) == [factor + 1]


def test_a_pypto_option_that_the_kernel_asks_for():
    @pypto.jit
    def kernel(out: pypto.Tensor([8], pypto.DT_INT32)):
        out[0] = pypto.get_vec_tile_shapes()[0]

    for size in (1, 2):
        with pypto.options(vec_tile_shapes=[size]):
            assert results(kernel, 1) == [size]
