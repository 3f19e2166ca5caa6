"""The arithmetic that fractions cannot do, in high precision. This is the only module that loads mpmath."""

import os
import threading
from collections.abc import Callable
from fractions import Fraction
from functools import wraps
from hashlib import shake_256
from typing import Any, ParamSpec, TypeVar

import mpmath

Number = Any
"""A Fraction, or a real or complex number of mpmath's, which has no types."""

DIGITS = 50
"""How many significant digits two values must share to be the same."""

_mp = mpmath.MPContext()
_mp.dps = DIGITS + 30
_SIGNAL = 10 ** (DIGITS + 15)
_NOISE = 1 / _mp.mpf(_SIGNAL)
_MAX_EXPONENT = 20_000
_P = ParamSpec("_P")
_T = TypeVar("_T")

# mpmath changes its precision and fills its caches as it works, so threads take turns.
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def _exclusive(function: Callable[_P, _T]) -> Callable[_P, _T]:
    @wraps(function)
    def locked(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        with _lock:
            return function(*args, **kwargs)

    return locked


@_exclusive
def compute(op: str, args: list[Number]) -> Number:
    """Raises OverflowError when the result is too large to work out, and ZeroDivisionError when there is none."""
    values = [_inexact(arg) for arg in args]
    match op, values:
        case "pi" | "e", []:
            result = +getattr(_mp, op)
        case "i", []:
            result = _mp.mpc(0, 1)
        case "+", _:
            result = _denoise(_mp.fsum(values), max(map(abs, values)))
        case "*", _:
            result = _mp.fprod(values)
        case "-", [x]:
            result = -x
        case "reciprocal", [x]:
            result = 1 / x
        case "abs", [x]:
            result = abs(x)
        case "^", [base, _]:
            result = _power(base, args[1])
        case "log" | "ln" | "lg", [x]:
            result = _denoise(_mp.log10(x) if op == "lg" else _mp.ln(x), 1)
        case _ if any(abs(value) > _MAX_EXPONENT for value in values):
            raise OverflowError
        case "!" | "binomial", _:
            result = _factorial(op, values)
        case _:
            result = _elementary(op.replace("arc", "a"), *values)
    if not _mp.isfinite(result):
        raise ZeroDivisionError
    if result and abs(_mp.mag(result)) > 4 * _MAX_EXPONENT:
        raise OverflowError
    return result if is_real(result) else _denoise(result, abs(result))


@_exclusive
def arbitrary(seed: str, low: int, high: int) -> Number:
    """A number between `low` and `high` that depends on `seed` alone and is special in no way."""
    bits = int.from_bytes(shake_256(seed.encode(errors="replace")).digest(40))
    return low + (high - low) * _mp.ldexp(bits, -320)


@_exclusive
def swamps(terms: list[Number], *, at_least: int = 0) -> bool:
    """Whether one term of a sum is so small beside another that the digits compared would not show it."""
    sizes = [abs(_inexact(term)) for term in terms if term]
    return bool(sizes) and max(sizes) > max(min(sizes), at_least) * 10 ** (DIGITS - 10)


@_exclusive
def simplest(value: Number) -> Number:
    """The fraction that `value` is in all its digits, as the square of √2 is 2; or else `value`."""
    if not is_real(value) or not -200 < _mp.mag(value or 1) < 100:
        return value
    top = int(_mp.ldexp(value, 500))
    # The convergents p/q of its continued fraction are the only candidates.
    (a, b), (p, q), (last_p, last_q) = (top, 2**500), (1, 0), (0, 1)
    while b and q < 10**12:
        quotient, remainder = divmod(a, b)
        a, b, p, q, last_p, last_q = b, remainder, quotient * p + last_p, quotient * q + last_q, p, q
        if remainder * _SIGNAL <= abs(top * q):
            return Fraction(p, q)
    return value


@_exclusive
def digits(value: Number) -> str:
    return str(_mp.nstr(_inexact(value), DIGITS))


@_exclusive
def leading(value: Number) -> Fraction | None:
    """The leading digits of a real number of moderate size."""
    return Fraction(digits(value)) if is_real(value) and abs(_mp.mag(value or 1)) < 1000 else None


def is_real(value: Number) -> bool:
    return not isinstance(value, _mp.mpc)


def _inexact(value: Number) -> Number:
    return _mp.mpf(value.numerator) / value.denominator if type(value) is Fraction else value


def _denoise(value: Number, scale: Number) -> Number:
    """Zeroes what is left of a cancellation among numbers of size `scale`."""
    if is_real(value):
        return value if abs(value) > scale * _NOISE else _mp.zero
    real, imaginary = (part if abs(part) > scale * _NOISE else _mp.zero for part in (value.real, value.imag))
    return _mp.mpc(real, imaginary) if imaginary else real


def _power(base: Number, exponent: Number) -> Number:
    power = _inexact(exponent)
    if base and abs(power) * (abs(_mp.mag(base)) + 1) > 2 * _MAX_EXPONENT:
        raise OverflowError
    if isinstance(exponent, Fraction) and exponent.denominator % 2 and is_real(base) and base < 0:
        return _mp.power(-base, power) * (-1) ** (exponent.numerator % 2)  # the cube root of -8 is -2
    return _mp.power(base, power)


def _factorial(op: str, values: list[Number]) -> Number:
    if not all(map(is_real, values)):
        raise OverflowError
    try:
        return _mp.factorial(*values) if op == "!" else _mp.binomial(*values)
    except ValueError as pole:
        raise ZeroDivisionError from pole


def _elementary(name: str, x: Number) -> Number:
    """A trigonometric or hyperbolic function. Near a zero or a pole, noise is all that is left of the value."""
    value = getattr(_mp, name)(x)
    if name not in ("sin", "cos", "tan", "cot", "sec", "csc") or abs(x) < 0.5:
        return value
    if abs(value) * _NOISE > 1:
        raise ZeroDivisionError
    return _denoise(value, 1)
