"""Natural-language inference in this process: does a premise entail a hypothesis, contradict it, or neither?"""

from functools import lru_cache
from typing import Any, NamedTuple

from votary.core.errors import InputError, ModelError
from votary.core.sample import encodable
from votary.models.local.encoder import Encoder

DEFAULT_NLI = "local/MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
_SPARE_NLI = "facebook/bart-large-mnli"
"""Slower, but in many a mirror and offline cache that lacks the default."""


class Stance(NamedTuple):
    """What a text says of a claim, as probabilities. The rest is that it says nothing."""

    support: float
    contradiction: float

    @property
    def supports(self) -> bool:
        return self.support > 0.5

    @property
    def contradicts(self) -> bool:
        return self.contradiction > 0.5


SUPPORTS, CONTRADICTS, SILENT = Stance(1, 0), Stance(0, 1), Stance(0, 0)


class Nli(Encoder[tuple[str, str], Stance]):
    """Takes (premise, hypothesis) pairs that fit its window."""

    head = "SequenceClassification"
    noun = "entailment model"

    def _forward(self, model: Any, tokenizer: Any, batch: list[tuple[str, str]]) -> list[Stance]:
        # Models order their classes differently, and some have only "entailment" and "not_entailment".
        classes = {name.lower()[:6]: index for index, name in model.config.id2label.items()}
        if "entail" not in classes:
            raise InputError(
                f"{self.source} has no class named entailment, so it is no NLI model. Try one such as {DEFAULT_NLI}."
            )
        premises, hypotheses = ([encodable(text) for text in texts] for texts in zip(*batch, strict=True))
        inputs = tokenizer(premises, hypotheses, padding=True, truncation=True, return_tensors="pt")
        rows = model(**inputs.to(model.device)).logits.float().softmax(1).tolist()
        return [Stance(row[classes["entail"]], row[classes["contra"]] if "contra" in classes else 0) for row in rows]


class _DefaultNli(Nli):
    """Only the default has a stand-in. A model that the user names is never replaced."""

    def _read(self) -> tuple[Any, Any]:
        errors = []
        for source in (DEFAULT_NLI.removeprefix("local/"), _SPARE_NLI):
            self.source = source
            try:
                return super()._read()
            except ModelError as error:
                errors.append(error)
        raise ModelError(f"{errors[0]} Or compare texts with by=judge.", fatal=True) from errors[0]


@lru_cache(maxsize=2)
def nli_named(name: str | None) -> Nli:
    return (Nli if name else _DefaultNli)((name or DEFAULT_NLI).removeprefix("local/"))
