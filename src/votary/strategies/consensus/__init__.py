"""Agreement among texts that never match word for word. docs/consensus.md describes the four ways."""

from votary.strategies.consensus.base import Consensus
from votary.strategies.consensus.claims import Claims
from votary.strategies.consensus.cluster import Cluster
from votary.strategies.consensus.fields import Fields
from votary.strategies.consensus.select import Select

__all__ = ["Claims", "Cluster", "Consensus", "Fields", "Select"]
