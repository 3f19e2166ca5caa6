"""Expands ± into the formulas that it stands for."""

from itertools import product

from votary.answers.formula.tree import Node, Unreadable, apply

MAX_SIGNS = 4


def sign_choices(node: Node) -> list[Node]:
    """One tree for each choice of signs. The signs are independent, unless a ∓ ties them together."""
    signs = _open_signs(node)
    if not signs:
        return [node]
    if len(signs) > MAX_SIGNS:
        raise Unreadable
    if any(sign.op == r"\mp" for sign in signs):
        choices = [tuple(sign.op == negative for sign in signs) for negative in (r"\mp", r"\pm")]
    else:
        choices = list(product((False, True), repeat=len(signs)))
    return [_choose(node, dict(zip(signs, choice, strict=True))) for choice in choices]


def _open_signs(node: Node) -> list[Node]:
    """A set or a list expands the signs of its own members."""
    inner = [] if node.op in ("set", "list") else [sign for arg in node.args for sign in _open_signs(arg)]
    return [node, *inner] if node.op in (r"\pm", r"\mp") else inner


def _choose(node: Node, negated: dict[Node, bool]) -> Node:
    args = tuple(_choose(arg, negated) for arg in node.args)
    if node.op not in (r"\pm", r"\mp") or node not in negated:
        return node._replace(args=args)
    return apply("-", *args) if negated[node] else args[0]
