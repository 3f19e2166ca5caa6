"""Test-time compute for language models: draw several samples, vote, and say how far to trust the result."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# Each name is imported on first use, so `import votary` costs next to nothing.
_PUBLIC = {
    "answers": ["explain", "extract", "grade"],
    "core.errors": ["InputError", "MissingCapability", "ModelError", "VotaryError"],
    "core.kind": ["Kind", "Reading"],
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names}

__all__ = sorted(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'votary' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"votary.{_HOMES[name]}"), name)
        return globals()[name]
