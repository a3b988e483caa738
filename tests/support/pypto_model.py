"""A part of PyPTO in plain Python and numpy: loops are `range`, and a tensor is the array of its valid elements."""

import contextvars
import math
import operator
from fractions import Fraction

import numpy as np


def _truncated(a, b):
    return math.trunc(Fraction(int(a), int(b)))


class Scalar(int):
    """An integer with C's division, and logical `&`, `|` and `~`."""

    def __invert__(self):
        return Scalar(not self)

    def __neg__(self):
        return Scalar(-int(self))

    def min(self, other):
        return min(self, other)


for _name, _function in {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "eq", "ne", "lt", "le", "gt", "ge")},
    "floordiv": _truncated,
    "mod": lambda a, b: a - b * _truncated(a, b),
    "and": lambda a, b: bool(a and b),
    "or": lambda a, b: bool(a or b),
}.items():
    setattr(Scalar, f"__{_name}__", lambda a, b, f=_function: Scalar(f(int(a), int(b))))
    setattr(Scalar, f"__r{_name}__", lambda a, b, f=_function: Scalar(f(int(b), int(a))))


def min(a, b):
    return Scalar(a if a < b else b)


def max(a, b):
    return Scalar(a if a > b else b)


def ceildiv(a, b):
    return Scalar(math.ceil(Fraction(int(a), int(b))))


def cond(condition):
    return bool(condition)


def _index(value, is_first, is_last):
    index = Scalar(value)
    index.is_first, index.is_last = Scalar(is_first), Scalar(is_last)
    return index


def loop(*bounds, **hints):
    steps = range(*map(int, bounds))
    return [_index(i, i == steps[0], i == steps[-1]) for i in steps]


# The second item that `loop_unroll` gives is the factor in the builder, and the step times the factor under jit.
is_jit = contextvars.ContextVar("is_jit")


def loop_unroll(*bounds, unroll_list):
    steps = range(*map(int, bounds))
    start = steps.start
    for factor in sorted({1, *unroll_list}, reverse=True):
        stride = steps.step * factor
        while start in steps and (factor == 1 or abs(stride) <= abs(steps.stop - start)):
            yield _index(start, start == steps[0], start + stride not in steps), stride if is_jit.get() else factor
            start += stride


def is_loop_begin(index):
    return index.is_first


def is_loop_end(index):
    return index.is_last


def _box(offsets, sizes):
    return tuple(slice(int(offset), int(offset) + int(size)) for offset, size in zip(offsets, sizes, strict=True))


class Tensor:
    def __init__(self, data, shape=None):
        self.data, self.shape = data, [*map(Scalar, data.shape if shape is None else shape)]

    @property
    def valid_shape(self):
        return [*map(Scalar, self.data.shape)]

    def like(self, data):
        return Tensor(data, self.shape)

    def operand(self, other):
        """The part of another tensor that meets this one's valid elements."""
        return other.data[_box([0] * self.data.ndim, self.data.shape)] if isinstance(other, Tensor) else int(other)

    def __add__(self, other):
        return self.like(self.data + self.operand(other))

    def __sub__(self, other):
        return self.like(self.data - self.operand(other))

    def __mod__(self, other):
        return self.like(self.data % other)

    def __getitem__(self, index):
        return Scalar(self.data[index])

    def __setitem__(self, key, value):
        if key == slice(None):
            self.data = value.data.copy()
        elif isinstance(value, Tensor):
            assemble(value, [part.start for part in key], self)
        else:
            self.data[tuple(map(int, key))] = int(value)


def view(x, shape, offsets, valid_shape=None):
    return Tensor(x.data[_box(offsets, valid_shape or shape)].copy(), shape)


def assemble(source, offsets, target):
    window = Tensor(target.data[_box(offsets, source.data.shape)])
    window.data[...] = window.operand(source)


def atomic_add(source, offsets, target):
    assemble(view(target, source.data.shape, offsets) + source, offsets, target)


def index_add_(target, dim, index, source):
    rows, columns = source.data.shape
    np.add.at(target.data[:, :columns], index.data[:rows], source.data)


def fillpad(x, mode, value):
    margins = [(0, int(size) - extent) for size, extent in zip(x.shape, x.data.shape, strict=True)]
    return Tensor(np.pad(x.data, margins, constant_values=value))


def reshape(x, shape, valid_shape):
    return Tensor(x.data.reshape([*map(int, valid_shape)]), shape)


def transpose(x, *dims):
    return Tensor(x.data.T, x.shape[::-1])


def matmul(a, b, dtype, b_trans=False):
    b = transpose(b) if b_trans else b
    return Tensor(a.data @ b.data, [a.shape[0], b.shape[1]])


def amax(x, dim, keepdim):
    return Tensor(x.data.max(dim, keepdims=keepdim, initial=-np.inf))


def tensor(shape, dtype):
    return Tensor(np.full([*map(int, shape)], np.nan))


def ones(*shape):
    return Tensor(np.ones(shape))


def arange(*bounds):
    return Tensor(np.arange(*map(int, bounds)))


def clone(x):
    return x.like(x.data.copy())


def abs(x):
    return x.like(np.abs(x.data)) if isinstance(x, Tensor) else np.abs(x)


def clip(x, low, high):
    return x.like(x.data.clip(low, high))


def maximum(x, other):
    return x.like(np.maximum(x.data, x.operand(other)))


def tril(x, diagonal):
    return x.like(np.tril(x.data, int(diagonal)))


def cumsum(x, dim):
    return x.like(x.data.cumsum(dim))
