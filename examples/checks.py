"""A verifier for `--verifier examples/checks.py:sums_hold`."""

import re
from operator import add, mul, sub, truediv

SUM = re.compile(r"(?<![\d.+*/x×÷-] )(?<![\d.,])(\d{1,9}) *([-+*x×/÷]) *(\d{1,9}) *= *\$?(-?\d{1,18})(?![\d,]*\.?\d)")
OPERATIONS = {"+": add, "-": sub, "*": mul, "x": mul, "×": mul, "/": truediv, "÷": truediv}


def sums_hold(prompt, text):
    """Passes a response that shows some arithmetic and gets all of it right."""
    sums = SUM.findall(text)
    for a, sign, b, claimed in sums:
        if OPERATIONS[sign](int(a), int(b)) != int(claimed):
            return False, f"{a} {sign} {b} is not {claimed}."
    return bool(sums)
