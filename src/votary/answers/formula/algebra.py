"""Keys for expressions and equations, made from their values at a few fixed points."""

from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

from votary.answers.formula.evaluation import POINTS, Evaluator, Number, Undefined, approximate, show
from votary.answers.formula.tree import Node, apply, difference, numeral, quotient, variable
from votary.answers.formula.value import INFINITY, Value
from votary.answers.numerals import write_number

_INFINITIES = {Node("infinity"): INFINITY, apply("-", Node("infinity")): f"-{INFINITY}"}
_Y = variable("y")
_COUNTERS = set("dkmnNpq")
_INTEGERS = (*range(5, 17), 101, 1_000, 10_007, 123_456)


def rational(number: Fraction, written: str = "") -> Value:
    """The Value of `number`, which may have been written as one numeral."""
    is_decimal = "." in written and "\\" not in written
    decimal = Decimal(written) if is_decimal else None
    return Value("scalar", write_number(number), number=number, decimal=decimal, in_decimals=is_decimal)


class Algebra(Evaluator):
    def scalar(self, node: Node) -> Value:
        if node in _INFINITIES:
            return Value("scalar", _INFINITIES[node])
        names = node.variables()
        if not names:
            return self._constant(node)
        if names <= _COUNTERS and any(part.op in ("floor", "ceil") for part in node.walk()):
            return self._on_integers(node, sorted(names))
        samples = tuple(self._sample(node, point) for point in POINTS)
        if not any(samples):
            raise Undefined
        if len(set(samples)) > 1:
            return Value("scalar", f"<{' '.join(samples)}>", samples=samples)
        constant = self.at(node, 0)  # as sin² x + cos² x is
        return rational(constant) if isinstance(constant, Fraction) else Value("scalar", samples[0])

    def up_to_scale(self, node: Node, *, keep_sign: bool = False) -> str:
        """A key for an expression that ignores a constant factor, or with `keep_sign` a positive one."""
        values = [value for point in POINTS if (value := self._value_or_none(node, point)) is not None]
        if not values or not values[0]:
            return self.scalar(node).key
        compute = approximate().compute
        try:
            scale = compute("reciprocal", [compute("abs", values[:1]) if keep_sign else values[0]])
            return f"<{' '.join(approximate().digits(compute('*', [value, scale])) for value in values)}>"
        except OverflowError:
            return self.scalar(node).key

    def vanishes(self, node: Node) -> bool:
        return all(self._sample(node, point) == "0" for point in POINTS[:2])

    def solved_for_y(self, zero: Node) -> Value | None:
        """The f(x) of a curve `zero` = 0 that is y = f(x), so that all ways to write a line have one key."""
        if zero.variables() != {"x", "y"}:
            return None
        at_0, at_1 = (zero.substitute(_Y, numeral(y)) for y in (0, 1))
        slope = difference(at_1, at_0)
        is_linear = self.vanishes(difference(zero, apply("+", at_0, apply("*", slope, _Y))))
        solution = quotient(apply("-", at_0), slope)
        return self.scalar(solution) if is_linear and self._sample(solution, 0) else None

    def _constant(self, node: Node) -> Value:
        result = self.at(node, None)
        if self.arbitrary:
            return Value("scalar", show(result), is_huge=True)
        if not isinstance(result, Fraction):
            return Value("scalar", show(result), number=approximate().leading(result))
        match node.args[0] if node.op in ("-", "°") else node:
            case Node("numeral", _, text):
                return rational(result, text)
            case Node("%", [Node("numeral", _, text)]) if "." in text and text.replace(".", "").isdigit():
                return rational(result, f"{text}e-2")
        return replace(rational(result), in_decimals=any("." in part.text for part in node.walk()))

    def _on_integers(self, node: Node, names: list[str]) -> Value:
        """⌈n/2⌉ equals ⌊(n + 1)/2⌋, as long as n counts something."""
        samples = []
        for integer in _INTEGERS:
            fixed = node
            for rank, name in enumerate(names):
                fixed = fixed.substitute(variable(name), numeral(integer + (rank and integer**2 % (7 + rank))))
            samples.append(self._sample(fixed, None))
        return Value("scalar", f"<{names} {' '.join(samples)}>")

    def _sample(self, node: Node, point: int | None) -> str:
        value = self._value_or_none(node, point)
        return "" if value is None else show(value)

    def _value_or_none(self, node: Node, point: int | None) -> Number:
        try:
            return self.at(node, point)
        except Undefined:
            return None
