"""Random PyPTO kernels, as text that runs under both front ends and under the plain model in pypto_model.py.

Every bound, step, offset and extent may come from a tensor, a dynamic dimension or an outer index. All numbers are
small integers, so results are exact in any order.
"""

import random

SCALARS, SITES, SPAN = 8, 24, 16  # the elements of `p`, and the sizes of `marks`


class _Writer:
    def __init__(self, seed, is_jit):
        self.random, self.is_jit = random.Random(seed), is_jit
        self.lines, self.indices, self.depth, self.sites = [], [], 1, 0
        # A kernel uses only some features, since a loop that has them all is never run in parallel.
        features = ("marks", "carried", "source", "local", "copy", "assemble", "atomic_add", "index_add_")
        self.features = {*self.random.sample(features, self.random.randint(0, 7)), self.random.choice(features[-3:])}
        self.targets = ["y", "y"] + [name for name in ("source", "copy") if name in self.features]

    def line(self, text):
        self.lines.append("    " * self.depth + text)

    def block(self, header, body):
        self.line(header)
        self.depth += 1
        body()
        self.depth -= 1

    def one_of(self, *makers):
        return self.random.choice(makers)()

    def leaf(self):
        own = [f"p[{self.random.randrange(SCALARS)}]"] * 2 + [f"(x.shape[{self.random.randrange(2)}] // (2 * S))"]
        return self.random.choice(own + self.indices * 2)

    def scalar(self, depth=2):
        """A run-time value. Each divisor is odd or a constant, and so never 0."""
        if depth == 0:
            return self.leaf()
        a, b, number = self.scalar(depth - 1), self.scalar(depth - 1), self.random.choice([-3, -2, 2, 3, 4])
        forms = [a, a, f"({a} + {number})", f"({a} - {b})", f"({number} - {a})", f"({a} * {number})", f"(-{a})"]
        forms += [f"pypto.min({a}, {b})", f"pypto.max({a}, {number})", f"{a}.min({number})", f"({a} * {b} % 7)"]
        for divisor in (number, f"({b} * 2 + 1)"):
            forms += [f"({a} // {divisor})", f"({a} % {divisor})", f"pypto.ceildiv({a}, {divisor})"]
        if self.is_jit:
            forms += [f"pypto.min({a} or {b}, 9)", f"pypto.min({a} and {number}, 9)", f"pypto.min(min({a}, {b}), 9)"]
        return self.random.choice(forms)

    def within(self, low, high):
        if self.random.random() < 0.25:
            return str(self.random.randint(low, high))
        return f"pypto.max(pypto.min({self.scalar(1)}, {high}), {low})"

    def condition(self):
        def compared():
            return f"({self.scalar(1)} {self.random.choice(['<', '<=', '==', '!=', '>', '>='])} {self.scalar(0)})"

        def edge():
            return f"pypto.is_loop_{self.random.choice(['begin', 'end'])}({self.indices[-1]})"

        def joined():
            return f"({edge()} {self.random.choice(['&', '|'] + ['and', 'or'] * self.is_jit)} {compared()})"

        return self.one_of(compared, edge, edge, joined, lambda: f"~{edge()}")

    def size(self, most):
        """From 0 to `most` times the scale S."""
        return f"pypto.max({self.within(0, most)} * S - S // 3, 0)"

    def offset(self):
        if self.indices and self.random.random() < 0.5:
            return f"({self.random.choice(self.indices)} + 3) * {self.within(1, 4)} * S"
        return self.size(9)

    def offsets(self):
        return f"[{self.offset()}, {self.offset()}]"

    def tile(self, depth=2):
        """[R, C], with any valid box."""

        def bounded():
            valid = f"[{self.size(4)}, {self.size(8)}]"
            return f"pypto.view(source, [R, C], [{self.size(4)}, {self.size(4)}], valid_shape={valid})"

        def window():
            return f"pypto.view({self.random.choice(['x'] * 4 + self.targets)}, [R, C], {self.offsets()})"

        if depth == 0:
            return self.one_of(bounded, window, window, lambda: "pypto.clone(carried)")
        a = self.tile(depth - 1)
        return self.one_of(
            lambda: a,
            lambda: f"pypto.clip({a} + {self.scalar(1)}, -9, 9)",
            lambda: f"pypto.maximum({a}, pypto.fillpad({self.tile(0)}, 'constant', 1))",
            lambda: f"pypto.view({a}, [R, C], [{self.size(2)}, {self.size(3)}])",
            lambda: f"pypto.tril({a}, {self.scalar(1)})",
            lambda: f"pypto.clip(pypto.cumsum({a}, {self.random.randrange(2)}), -9, 9)",
            lambda: f"centred({a}, {self.random.randrange(2)})",
            lambda: f"relaid({a})",
            lambda: f"squared({a})",
        )

    def mark(self):
        """Each iteration of the innermost loop has a place of its own."""
        index, self.sites = self.indices[-1], self.sites + 1
        flags = f"pypto.is_loop_begin({index}) + 2 * pypto.is_loop_end({index})"
        self.line(f"marks[{self.sites % SITES}, {index} + 4] = {flags} + 4 * {self.scalar()}")

    def loop(self):
        index = f"i{len(self.lines)}"
        step = self.one_of(lambda: "1", lambda: "3", lambda: "-2", lambda: f"({self.within(-2, 1)} * 2 + 1)")
        ends = [self.within(-3, 3), self.within(0, 8)][:: -1 if step == "-2" else 1]
        bounds = self.random.choice([ends[1], ", ".join(ends), *[", ".join([*ends, step])] * 4])
        factors = self.random.choice([[2], [4, 2], {3, 1}])

        def body():
            self.indices.append(index)
            if "marks" in self.features:
                self.mark()
            targets = self.targets
            if "local" in self.features and self.random.random() < 0.5:
                self.line(f"local_{index} = pypto.ones(2 * R, 2 * C)")
                self.targets = targets + [f"local_{index}"] * 4
            self.statements(self.random.randint(1, 3))
            self.targets = targets
            self.indices.pop()

        def unrolled_body():
            if "marks" in self.features:
                self.line(f"marks[0, {index} + 4] = k")
            body()

        if len(self.indices) < 2 and self.random.random() < 0.25:
            self.block(f"for {index}, k in pypto.loop_unroll({bounds}, unroll_list={factors}):", unrolled_body)
        else:
            extra = self.random.choice(["", "", f", unroll_list={factors}", ", submit_before_loop=True"])
            self.block(f"for {index} in pypto.loop({bounds}{extra}):", body)

    def branch(self):
        self.block(f"if pypto.cond({self.condition()}):", lambda: self.statements(1))
        if self.random.random() < 0.5:
            self.block("else:", lambda: self.statements(1))

    def statements(self, count):
        def target():
            return self.random.choice(self.targets)

        def counted():
            return f"count = pypto.min(count + {self.scalar(1)}, 50)" if self.is_jit else "carried[:] = carried % 5"

        kinds = {
            "assemble": [
                lambda: f"pypto.assemble({self.tile()}, {self.offsets()}, {target()})",
                lambda: f"{target()}[{self.offset()}:, {self.offset()}:] = {self.tile()}",
            ],
            "atomic_add": [lambda: f"pypto.atomic_add({self.tile(1)}, {self.offsets()}, totals)"],
            "index_add_": [lambda: f"pypto.index_add_(totals, 0, rows({self.scalar(1)}), {self.tile(1)})"],
            "carried": [lambda: f"carried{self.random.choice(['[:]'] + [''] * self.is_jit)} = {self.tile()}", counted],
        }
        makers = [maker for kind, makers in kinds.items() if kind in self.features for maker in makers]
        nested = [self.loop] * (len(self.indices) < 3) + [self.branch] * bool(self.indices)
        for _ in range(count):
            simple = [lambda: self.line(self.one_of(*makers))] * 3
            self.one_of(*simple, *nested * (self.depth < 4 and len(self.lines) < 14))


HELPERS = """
R, C = 4 * S, 8 * S

def centred(tile, dim):
    return pypto.clip(tile - pypto.amax(tile, dim, True), -9, 9)

def relaid(tile):
    rows, columns = tile.valid_shape
    flat = pypto.reshape(tile, [R * C], valid_shape=[rows * columns]) + pypto.arange(float(R * C)) % 2
    turned = pypto.reshape(pypto.clip(flat, -9, 9), [C, R], valid_shape=[columns, rows])
    return pypto.transpose(turned, 0, 1)

def squared(tile):
    products = pypto.clip(pypto.matmul(tile, tile, FP32, b_trans=True), -9, 9)
    return pypto.clip(pypto.matmul(products, tile, FP32), -9, 9)

def rows(first):
    return pypto.abs(pypto.arange(first, first + R)) % 12

def copied(x):
    copy = pypto.tensor(x.shape, FP32)
    for row in pypto.loop(0, x.shape[0], R):
        for column in pypto.loop(0, x.shape[1], C):
            pypto.assemble(pypto.view(x, [R, C], [row, column]), [row, column], copy)
    return copy
"""


def write_kernel(seed, is_jit, scale):
    """Defines `kernel`, whose tiles are [4, 8] times the scale. `totals` is that large and has 12 rows at least."""
    writer = _Writer(seed, is_jit)
    writer.line("source = pypto.fillpad(pypto.view(x, [2 * R, R + C], [0, 0]), 'constant', 2)")
    writer.line("carried, count = pypto.ones(R, C), 0")
    if "copy" in writer.features:
        writer.line("copy = copied(x)")
    for _ in range(writer.random.randint(1, 2)):
        writer.loop()
    if "carried" in writer.features:
        writer.line("pypto.atomic_add(carried + count, [0, 0], totals)")
    for name in writer.targets[2:]:
        writer.line(f"pypto.atomic_add(pypto.view({name}, [3 * R, 2 * C], [0, 0]), [0, 0], totals)")
    header = "def kernel(p: Scalars, x: Matrix, y: Matrix, totals: Matrix, marks: Marks):"
    return "\n".join([f"\nS = {scale}", HELPERS, header, *writer.lines, ""])
