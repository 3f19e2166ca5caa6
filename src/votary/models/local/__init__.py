"""A transformers model in this process."""

from votary.models.local.model import DEFAULT_MODEL, Local

__all__ = ["DEFAULT_MODEL", "Local"]
