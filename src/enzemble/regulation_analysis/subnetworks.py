"""Which series are smoothed together."""

from collections import defaultdict, deque
from collections.abc import Sequence

from enzemble.model.model import Model
from enzemble.regulation_analysis.observations import Key

HUB = 10  # a metabolite in more reactions than this, such as ATP, makes no neighbours


def subnetworks(
    model: Model, keys: Sequence[Key], largest: int, chosen: Sequence[Sequence[str]]
) -> list[list[Key]]:
    """The `chosen` groups of names, then the other series in groups of up to `largest` neighbours."""
    left = dict.fromkeys(keys)
    groups = []
    for names in chosen:
        groups.append([key for key in left if key[1] in names])
        left = {key: None for key in left if key[1] not in names}
    if len(left) <= largest:
        return [group for group in (*groups, list(left)) if group]
    neighbours = _neighbours(model)
    while left:
        queue, group = deque([next(iter(left))]), list[Key]()
        visited = set(queue)
        while queue and len(group) < largest:
            if (key := queue.popleft()) in left:
                group.append(key)
                del left[key]
            fresh = [other for other in neighbours[key] if other not in visited]
            visited.update(fresh)
            queue.extend(fresh)
        groups.append(group)
    return [group for group in groups if group]


def _neighbours(model: Model) -> dict[Key, dict[Key, None]]:
    """A reaction's flux is linked with its metabolites and its enzyme."""
    links: dict[Key, dict[Key, None]] = defaultdict(dict)
    for reaction in model.reactions:
        flux = ("flux", reaction.id)
        parts = [("concentration", name) for name, _ in reaction.substrates + reaction.products]
        for part in (*parts, ("enzyme", reaction.enzyme), ("active_enzyme", reaction.enzyme)):
            links[flux][part] = links[part][flux] = None
    for key, others in links.items():
        if key[0] == "concentration" and len(others) > HUB:
            others.clear()
    return links
