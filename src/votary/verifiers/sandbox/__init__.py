"""Running programs that a model wrote. docs/verifiers.md says what holds them."""

from votary.verifiers.sandbox.runner import Outcome, Sandbox

__all__ = ["Outcome", "Sandbox"]
