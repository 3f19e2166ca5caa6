"""Keys for expressions and equations, made from their values at a few fixed points."""

from decimal import Decimal
from fractions import Fraction

from votary.answers.formula.evaluation import POINTS, Evaluator, Undefined, approximate, show
from votary.answers.formula.tree import Node, apply, difference, numeral, quotient, variable
from votary.answers.formula.value import INFINITY, Value
from votary.answers.numerals import write_number

ROUNDED_DIGITS = 3
"""A decimal with fewer significant digits, such as 0.25, is taken to be exact."""

_INFINITIES = {Node("infinity"): INFINITY, apply("-", Node("infinity")): f"-{INFINITY}"}
_Y = variable("y")


def rational(number: Fraction, written: str = "") -> Value:
    """The Value of `number`, which may have been written as one numeral."""
    step = None
    if "." in written and "\\" not in written:
        _, digits, exponent = Decimal(written).as_tuple()
        step = Fraction(10) ** int(exponent) if len(digits) >= ROUNDED_DIGITS else None
    return Value("scalar", write_number(number), number=number, step=step)


class Algebra(Evaluator):
    def scalar(self, node: Node) -> Value:
        if node in _INFINITIES:
            return Value("scalar", _INFINITIES[node])
        if node.variables():
            samples = tuple(self._sample(node, point) for point in POINTS)
            if not any(samples):
                raise Undefined
            if len(set(samples)) > 1:
                return Value("scalar", f"<{' '.join(samples)}>", samples=samples)
            constant = self.at(node, 0)  # as sin² x + cos² x is
            return rational(constant) if isinstance(constant, Fraction) else Value("scalar", samples[0])
        result = self.at(node, None)
        if isinstance(result, Fraction):
            unsigned = node.args[0] if node.op in ("-", "°", "%") else node
            if node.op == "%" and unsigned.op == "numeral" and unsigned.text.replace(".", "").isdigit():
                return rational(result, f"{unsigned.text}e-2")
            return rational(result, unsigned.text if unsigned.op == "numeral" else "")
        if self.arbitrary:
            return Value("scalar", show(result), is_huge=True)
        return Value("scalar", show(result), number=approximate().leading(result))

    def up_to_scale(self, node: Node, *, keep_sign: bool = False) -> str:
        """A key for an expression that ignores a constant factor, or with `keep_sign` a positive one."""
        points = [point for point in POINTS if self._sample(node, point)]
        values = [self.at(node, point) for point in points]
        if not values or not values[0]:
            return self.scalar(node).key
        compute = approximate().compute
        try:
            scale = compute("reciprocal", [compute("abs", values[:1]) if keep_sign else values[0]])
            return f"<{' '.join(approximate().digits(compute('*', [value, scale])) for value in values)}>"
        except OverflowError:
            return self.scalar(node).key

    def solved_for_y(self, zero: Node) -> Value | None:
        """The f(x) of a curve `zero` = 0 that is y = f(x), so that all ways to write a line have one key."""
        if zero.variables() != {"x", "y"}:
            return None
        at_0, at_1 = (zero.substitute(_Y, numeral(y)) for y in (0, 1))
        slope = difference(at_1, at_0)
        is_linear = self._sample(difference(zero, apply("+", at_0, apply("*", slope, _Y))), 0) == "0"
        solution = quotient(apply("-", at_0), slope)
        return self.scalar(solution) if is_linear and self._sample(solution, 0) else None

    def _sample(self, node: Node, point: int) -> str:
        try:
            return show(self.at(node, point))
        except Undefined:
            return ""
