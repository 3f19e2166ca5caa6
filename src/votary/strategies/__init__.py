"""The built-in strategies, one module a family."""

from votary.engine.strategy import Strategy
from votary.strategies.routing import Cascade, Route
from votary.strategies.voting import Greedy, Vote

STRATEGIES: dict[str, type[Strategy]] = {"greedy": Greedy, "vote": Vote, "route": Route, "cascade": Cascade}
