"""Building a solution a step at a time, and keeping the promising beginnings."""

from votary.strategies.search.strategies import Beam, Tree

__all__ = ["Beam", "Tree"]
