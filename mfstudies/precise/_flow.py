"""Transport between a few atoms, in integers of any length, which no float64 solver accepts."""

from itertools import product

Edge = tuple[int, int]


def least_cost(supply: list[int], demand: list[int], costs: list[list[int]]) -> int:
    """The least cost of moving `supply` onto `demand`, by successive shortest paths.

    Sources are the nodes 0, 1, ... and targets the nodes ~0, ~1, ..., which are negative.
    """
    left = dict(enumerate(supply)) | {~j: mass for j, mass in enumerate(demand)}
    flows = dict.fromkeys(product(range(len(supply)), range(-len(demand), 0)), 0)
    while True:
        sources = [node for node, mass in left.items() if mass and node >= 0]
        targets = [node for node, mass in left.items() if mass and node < 0]
        if not (sources and targets):
            return sum(flow * costs[i][~j] for (i, j), flow in flows.items())
        edges = {(i, j): costs[i][~j] for i, j in flows}
        edges |= {(j, i): -costs[i][~j] for (i, j), flow in flows.items() if flow}
        path = _shortest_path(edges, sources, targets)
        forward = list(zip(path[::2], path[1::2], strict=True))
        undone = list(zip(path[2::2], path[1::2], strict=False))
        amount = min(left[path[0]], left[path[-1]], *(flows[edge] for edge in undone))
        flows |= {edge: flows[edge] + amount for edge in forward}
        flows |= {edge: flows[edge] - amount for edge in undone}
        left |= {end: left[end] - amount for end in (path[0], path[-1])}


def _shortest_path(edges: dict[Edge, int], sources: list[int], targets: list[int]) -> list[int]:
    """Bellman and Ford's method, since undoing a flow has a negative cost."""
    distance, before, improved = dict.fromkeys(sources, 0), {}, True
    while improved:
        improved = False
        for (a, b), cost in edges.items():
            if a in distance and (b not in distance or distance[a] + cost < distance[b]):
                distance[b], before[b], improved = distance[a] + cost, a, True
    path = [min(targets, key=distance.__getitem__)]
    while path[-1] in before:
        path.append(before[path[-1]])
    return path[::-1]
