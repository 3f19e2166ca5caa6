"""The syntax tree of a formula."""

from collections.abc import Iterator
from typing import NamedTuple


class Unreadable(Exception):
    """The text is no formula, or is beyond the limits on size and work."""


class Node(NamedTuple):
    op: str
    args: tuple["Node", ...] = ()
    text: str = ""
    """The digits of a numeral, a name, or the operators between the arguments."""

    def walk(self) -> Iterator["Node"]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    def variables(self) -> set[str]:
        return {node.text for node in self.walk() if node.op in ("variable", "call")}

    def substitute(self, old: "Node", new: "Node") -> "Node":
        return new if self == old else self._replace(args=tuple(arg.substitute(old, new) for arg in self.args))


def numeral(value: int | str) -> Node:
    return Node("numeral", text=str(value))


def variable(name: str) -> Node:
    return Node("variable", text=name)


def apply(op: str, *args: Node) -> Node:
    return Node(op, args)


def quotient(top: Node, bottom: Node) -> Node:
    return apply("*", top, apply("reciprocal", bottom))


def difference(left: Node, right: Node) -> Node:
    return apply("+", left, apply("-", right))
