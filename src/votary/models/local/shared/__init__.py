"""The fast batch: rows of any prompts and lengths decode together, and each prompt is held once.

The model runs its own code, with votary's attention plugged in. A row's attention has two parts, its prompt
(`prompts`) and its own tokens (`pages`). No sum in either depends on the other rows or on what was cached, so where
the kernels are steady too, as oneDNN's are in bfloat16, a draw comes out bit for bit the same in any batch.
"""

from votary.models.local.shared.batch import SharedBatch
from votary.models.local.shared.hook import IMPLEMENTATION
from votary.models.local.shared.scores import large_scoring_layers

__all__ = ["IMPLEMENTATION", "SharedBatch", "large_scoring_layers"]
