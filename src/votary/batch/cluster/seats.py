"""Where on a cluster the workers go."""

import math
from collections import Counter
from itertools import cycle, islice
from typing import Any

from votary.core.errors import VotaryError


def seats(wanted: int | None, *, most: float, embedded: bool) -> list[dict[str, Any]]:
    """Ray's options for each worker: one a machine, or one a GPU for an embedded model, unless so many are `wanted`."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    nodes = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"] and "CPU" in node["Resources"]}
    if not nodes:
        raise VotaryError("The Ray cluster has no node with a CPU. Add one, then run this again.")
    gpus = [node for node, has in nodes.items() for _ in range(int(has.get("GPU", 0)))] if embedded else []
    places = gpus or list(nodes)
    chosen = list(islice(cycle(places), int(min(wanted or len(places), most))))
    sharing = Counter(chosen)
    # Ray gives torch as many threads as the worker has CPUs.
    most_cpus = math.inf if embedded and not gpus else 1
    return [
        {
            "num_cpus": min(_part(nodes[node]["CPU"], sharing[node]), most_cpus),
            "num_gpus": min(_part(nodes[node]["GPU"], sharing[node]), 1) if gpus else 0,
            "scheduling_strategy": NodeAffinitySchedulingStrategy(node, soft=True),
        }
        for node in chosen
    ]


def _part(units: float, among: int) -> float:
    """An equal part as Ray takes it: whole units, or a fraction of one to four places."""
    return units // among or 10_000 // math.ceil(among / units) / 10_000
