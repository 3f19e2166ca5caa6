"""Ways to score a response: a function, unit tests, a judge, a reward model."""

from votary.engine.verifier import Verifier
from votary.verifiers.behaviour import Behaviour
from votary.verifiers.combining import Panel, Steps
from votary.verifiers.judge import Judge
from votary.verifiers.programs import Tests
from votary.verifiers.reward import Reward

__all__ = ["VERIFIERS", "Behaviour", "Judge", "Panel", "Reward", "Steps", "Tests"]

VERIFIERS: dict[str, type[Verifier]] = {
    "judge": Judge,
    "reward": Reward,
    "tests": Tests,
    "behaviour": Behaviour,
    "steps": Steps,
    "panel": Panel,
}
