"""Any OpenAI-compatible server as a model."""

from votary.models.server.model import Server
from votary.models.server.providers import PROVIDERS, Provider

__all__ = ["PROVIDERS", "Provider", "Server"]
