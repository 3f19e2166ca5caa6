"""How many threads torch decodes with.

More is not always faster. The threads meet hundreds of times a step, so when another program takes one of their
cores, two threads can be ten times slower than one. No count of cores shows that, and so the steps are timed.
"""

import os
import threading
from collections.abc import Callable

import torch
from loky import cpu_count

_STEPS = 4
"""How many steps of each count are compared."""
_GAIN = 0.9
_PATIENCE = 50
"""After a trial that failed, so many times what it lost pass before the next. Trials thus cost about 2%."""


class ThreadTuner:
    """Now and then tries half or twice the threads for a few steps, and keeps what is faster."""

    def __init__(self, most: int, use: Callable[[int], None]) -> None:
        self._counts = [most >> halvings for halvings in range(most.bit_length())]
        self._use = use
        self._place, self._direction = 0, 1
        self._recent: list[float] = []
        self._trial: list[float] | None = None
        self._rest = 0.0

    def record(self, seconds: float) -> None:
        """Hear how long a step took."""
        if self._trial is not None:
            self._trial.append(seconds)
            self._judge(self._trial)
            return
        self._recent = [*self._recent[1 - _STEPS :], seconds]
        self._rest -= seconds
        if self._rest <= 0 and len(self._recent) == _STEPS and len(self._counts) > 1:
            if not 0 <= self._place + self._direction < len(self._counts):
                self._direction *= -1
            self._trial = []
            self._move()

    def _judge(self, trial: list[float]) -> None:
        usual = sum(self._recent) / _STEPS
        if sum(trial) > _GAIN * usual * _STEPS:
            self._rest = _PATIENCE * max(sum(trial) - usual * len(trial), usual)
            self._recent, self._trial = [], None
            self._direction *= -1
            self._move()
        elif len(trial) == _STEPS:
            self._recent, self._trial = [], None

    def _move(self) -> None:
        self._place += self._direction
        self._use(self._counts[self._place])


def tuned_threads(device: torch.device) -> ThreadTuner:
    """A tuner for the calling thread. It changes nothing on a GPU, or where the user has set the count."""
    default = torch.get_num_threads()

    def use(count: int) -> None:
        torch.set_num_threads(count)
        # That also set the default for threads yet to start. Setting it back from another leaves this one as it is.
        restoring = threading.Thread(target=torch.set_num_threads, args=(default,))
        restoring.start()
        restoring.join()

    if device.type != "cpu" or os.environ.get("OMP_NUM_THREADS") or not torch._C.has_openmp:
        return ThreadTuner(1, use)
    use(most := min(default, cpu_count()))  # torch counts the host's cores, even in a container that has fewer.
    return ThreadTuner(most, use)
