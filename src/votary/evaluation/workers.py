"""Mapping a function over a stream on every core, once that is worth starting processes for."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from time import process_time
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

WORTH_SECONDS = 1.0
"""Processes start when the work has taken this much longer than making its items did."""
_BATCH_SECONDS = 0.05


def in_order(work: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R]]:
    """Each item with `work(item)`. Only a few batches of items are held at a time."""
    items = iter(items)
    started, working = process_time(), 0.0
    for done, item in enumerate(items, 1):
        before = process_time()
        result = work(item)
        working += (now := process_time()) - before
        yield item, result
        if working - (now - started - working) > WORTH_SECONDS:
            yield from _on_every_core(work, items, batch_size=1 + int(_BATCH_SECONDS * done / max(working, 1e-3)))


def _on_every_core(work: Callable[[T], R], items: Iterator[T], batch_size: int) -> Iterator[tuple[T, R]]:
    # Unlike multiprocessing, loky does not run the user's script again in each process.
    from loky import ProcessPoolExecutor, cpu_count

    if (cores := cpu_count()) == 1:
        yield from ((item, work(item)) for item in items)
        return
    pending: deque[tuple[list[T], Any]] = deque()
    executor = ProcessPoolExecutor(cores, initializer=_ignore_interrupts)
    try:
        while (batch := list(islice(items, batch_size))) or pending:
            if batch:
                pending.append((batch, executor.submit(_each, work, batch)))
            if not batch or len(pending) > 2 * cores:
                sent, future = pending.popleft()
                yield from zip(sent, future.result(), strict=True)
    finally:
        executor.shutdown()


def _each(work: Callable[[T], R], batch: list[T]) -> list[R]:
    return [work(item) for item in batch]


def _ignore_interrupts() -> None:
    """Ctrl-C is for the main process to answer."""
    import signal

    signal.signal(signal.SIGINT, signal.SIG_IGN)
