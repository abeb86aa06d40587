"""Transport between a few atoms, in integers of any length, which no float64 solver accepts."""

from itertools import product

#: From one node to another. The sources are numbered first, and the targets after them.
Edge = tuple[int, int]


def least_cost(supply: list[int], demand: list[int], costs: list[list[int]]) -> int:
    """The least cost of moving `supply` onto `demand`, by successive shortest paths.

    ``costs[i][j]`` is the price of a unit from source i to target j. The totals may differ by
    round-off, and the excess then stays where it is.
    """
    remaining = supply + demand  # what each node has still to send or to receive
    sources = range(len(supply))
    targets = range(len(supply), len(remaining))
    prices = {(i, j): costs[i][j - len(supply)] for i, j in product(sources, targets)}
    flows = dict.fromkeys(prices, 0)
    while True:
        senders = [node for node in sources if remaining[node] > 0]
        receivers = [node for node in targets if remaining[node] > 0]
        if not senders or not receivers:
            return sum(flows[edge] * prices[edge] for edge in flows)
        refunds = {(j, i): -prices[i, j] for i, j in flows if flows[i, j] > 0}
        path = _shortest_path(prices | refunds, senders, receivers)
        _send_along(path, flows, remaining)


def _send_along(path: list[int], flows: dict[Edge, int], remaining: list[int]) -> None:
    """Move as much as `path` can carry, and record it in `flows` and `remaining`.

    The path alternates between sources and targets. A step back to a source undoes earlier flow.
    """
    sources = path[0::2]
    targets = path[1::2]
    added = list(zip(sources, targets, strict=True))
    undone = list(zip(sources[1:], targets[:-1], strict=True))
    amount = min(remaining[path[0]], remaining[path[-1]], *(flows[edge] for edge in undone))
    for edge in added:
        flows[edge] += amount
    for edge in undone:
        flows[edge] -= amount
    remaining[path[0]] -= amount
    remaining[path[-1]] -= amount


def _shortest_path(edges: dict[Edge, int], starts: list[int], ends: list[int]) -> list[int]:
    """Bellman and Ford's method, since undoing a flow has a negative cost."""
    distance = dict.fromkeys(starts, 0)
    previous: dict[int, int] = {}
    improved = True
    while improved:
        improved = False
        for (tail, head), cost in edges.items():
            if tail not in distance:
                continue
            through_tail = distance[tail] + cost
            if head not in distance or through_tail < distance[head]:
                distance[head] = through_tail
                previous[head] = tail
                improved = True
    path = [min(ends, key=lambda node: distance[node])]
    while path[-1] in previous:
        path.append(previous[path[-1]])
    return path[::-1]
