"""libdevice's rounding modes, bit functions and special functions, against exact arithmetic and mpmath."""

import math
from fractions import Fraction

import mpmath
import numpy as np

from support.triton_kernels import assert_results, compute, tl

lib = tl.extra.libdevice
MODES = ("rd", "ru", "rz")


def _directed(exact, mode, kind=np.float32):
    largest = Fraction(float(np.finfo(kind).max))
    near = kind(float(max(min(exact, largest), -largest)))
    wants_up = mode == "ru" or (mode == "rz" and exact < 0)
    is_right = Fraction(float(near)) >= exact if wants_up else Fraction(float(near)) <= exact
    with np.errstate(over="ignore"):
        return near if is_right else np.nextafter(near, kind(np.inf if wants_up else -np.inf))


def test_arithmetic_in_each_rounding_mode(device):
    random = np.random.default_rng(0)
    x, y, z = (np.float32(random.normal(size=64) * 2.0 ** random.integers(-100, 100, 64)) for _ in range(3))
    x[:4], y[:4] = [1, 3e38, -3e38, 6], [1e-30, 3e38, 3e38, 2]
    forms = {
        "add": lambda x, y: x + y, "sub": lambda x, y: x - y, "mul": lambda x, y: x * y, "div": lambda x, y: x / y,
        "rcp": lambda x: 1 / x, "fma": lambda x, y, z: x * y + z,
    }  # fmt: skip
    cases = {
        f"{name}_{mode}": (form, form.__code__.co_argcount, mode) for name, form in forms.items() for mode in MODES
    }
    actual = compute(device, lambda *xs: {n: getattr(lib, n)(*xs[: case[1]]) for n, case in cases.items()}, x, y, z)
    rows = [[Fraction(float(value)) for value in row] for row in zip(x, y, z, strict=True)]
    expected = {n: [_directed(form(*row[:count]), mode) for row in rows] for n, (form, count, mode) in cases.items()}
    assert_results(actual, expected)
    assert np.signbit([actual["add_rd"][2], actual["add_ru"][2]]).tolist() == [True, False]


def test_conversions_in_each_rounding_mode(device):
    whole = np.append(np.random.default_rng(1).integers(-(2**63), 2**63 - 1, 12), [2**63 - 1, 2**60 + 1, -5, 0])
    real = np.float32([-2.5, -0.5, 0.5, 1.5, 2.7, 3e9, -3e9, 7])
    targets = {"ll2float": np.float32, "ll2double": np.float64}

    def body(whole, real):
        results = {f"{name}_{mode}": getattr(lib, f"{name}_{mode}")(whole) for name in targets for mode in MODES}
        return results | {mode: getattr(lib, f"float2int_{mode}")(real) for mode in ("rn", *MODES)}

    expected = {
        f"{name}_{mode}": [_directed(Fraction(int(x)), mode, kind) for x in whole]
        for name, kind in targets.items()
        for mode in MODES
    }
    for mode, rounded in {"rn": np.rint, "rd": np.floor, "ru": np.ceil, "rz": np.trunc}.items():
        expected[mode] = np.int32(np.clip(rounded(np.float64(real)), -(2**31), 2**31 - 1))
    assert_results(compute(device, body, whole, real), expected)


def test_functions_of_bits(device):
    x, y = np.random.default_rng(2).integers(-(2**31), 2**31, (2, 16), np.int32)
    x[:2] = 0, 96

    def low24(value):
        return (value + 2**23) % 2**24 - 2**23

    def perm(x, y):
        pool = x.to_bytes(4, "little", signed=True) + y.to_bytes(4, "little", signed=True)
        return int.from_bytes(bytes(pool[n] for n in (6, 0, 3, 5)), "little")

    forms = {
        "ffs": (lambda x, y: lib.ffs(x), lambda x, y: (x & -x).bit_length()),
        "brev": (lambda x, y: lib.brev(x), lambda x, y: int(f"{x % 2**32:032b}"[::-1], 2)),
        "byte_perm": (lambda x, y: lib.byte_perm(x, y, 0x5306), perm),
        "mulhi": (lib.mulhi, lambda x, y: x * y >> 32),
        "mul24": (lib.mul24, lambda x, y: low24(x) * low24(y)),
        "hadd": (lib.hadd, lambda x, y: (x + y) // 2),
        "rhadd": (lib.rhadd, lambda x, y: (x + y + 1) // 2),
        "sad": (lambda x, y: lib.sad(x, y, 3), lambda x, y: abs(x - y) + 3),
        "halves": (lambda x, y: lib.double2hiint(lib.hiloint2double(x, y)), lambda x, y: x),
    }
    actual = compute(device, lambda x, y: {name: form(x, y) for name, (form, _) in forms.items()}, x, y)
    expected = {name: np.int64([*map(form, x.tolist(), y.tolist())]) for name, (_, form) in forms.items()}
    assert_results(actual, {name: values.astype(np.int32) for name, values in expected.items()})


def test_special_functions(device):
    signed = np.float32([-30.5, -13.9, -4.25, -1, -1e-3, 0.3, 0.5, 2, 7.9, 8.1, 14, 19.9, 20.1, 33.3, 50, 80])
    chances = np.float32([1e-38, 1e-20, 1e-9, 1e-3, 0.2, 0.5, 0.7, 0.999999])

    def quantile(p):
        with mpmath.workdps(60):
            return mpmath.sqrt(2) * mpmath.erfinv(2 * mpmath.mpf(p) - 1)

    of_signed = {
        "j0": mpmath.j0, "j1": mpmath.j1, "cyl_bessel_i0": lambda x: mpmath.besseli(0, x), "sinpi": mpmath.sinpi,
        "cyl_bessel_i1": lambda x: mpmath.besseli(1, x), "cospi": mpmath.cospi, "normcdf": mpmath.ncdf,
        "erfcx": lambda x: mpmath.erfc(x) * mpmath.exp(x * x), "logb": lambda x: math.frexp(x)[1] - 1,
        "rcbrt": lambda x: 1 / np.cbrt(x), "saturatef": lambda x: min(max(x, 0), 1),
    }  # fmt: skip

    def body(x, p):
        results = {name: getattr(lib, name)(x) for name in of_signed}
        results |= {"y0": lib.y0(tl.abs(x)), "y1": lib.y1(tl.abs(x)), "normcdfinv": lib.normcdfinv(p)}
        return results | {"remainder": lib.remainder(x, 4.0), "norm3d": lib.norm3d(x, 2.0, x)}

    forms = of_signed | {
        "y0": lambda x: mpmath.bessely(0, abs(x)), "y1": lambda x: mpmath.bessely(1, abs(x)), "normcdfinv": quantile,
        "remainder": lambda x: math.remainder(x, 4), "norm3d": lambda x: math.hypot(x, 2, x),
    }  # fmt: skip
    for name, actual in compute(device, body, signed, chances).items():
        expected = [float(forms[name](x)) for x in (chances if name == "normcdfinv" else signed).tolist()]
        np.testing.assert_allclose(
            actual, np.where(np.abs(expected) > 4e38, np.inf, expected), rtol=2e-7, atol=1e-44, err_msg=name
        )
