"""The elementary steps of an enzyme mechanism, generated from its equation."""

from collections.abc import Sequence
from itertools import combinations, pairwise

from enzemble.model.equation import Side
from enzemble.model.model import Reaction, Step

FREE = "E"
Ligands = Sequence[str | None]


def ligands(side: Side) -> list[str]:
    """A side's molecules in turn: a coefficient of 2 binds twice."""
    return [name for name, coefficient in side for _ in range(round(coefficient))]


def generate_steps(kind: str, substrates: Ligands, products: Ligands) -> tuple[Step, ...]:
    """The steps of an `ordered`, `random` or `ping-pong` mechanism, with an isomerisation for catalysis.

    `None` is a ligand of constant concentration, which also stands in for an empty side. A ping-pong enzyme
    releases a product after each substrate; surplus substrates bind first and surplus products leave last.
    """
    substrates, products = list(substrates) or [None], list(products) or [None]
    if kind == "random":
        return _random(substrates, products)
    halves = min(len(substrates), len(products)) if kind == "ping-pong" else 1
    first = len(substrates) - halves + 1
    bound = [substrates[:first], *([name] for name in substrates[first:])]
    released = [*([name] for name in products[: halves - 1]), products[halves - 1 :]]
    events: list[tuple[str | None, str | None]] = []
    for incoming, outgoing in zip(bound, released, strict=True):
        events += [*((name, None) for name in incoming), (None, None), *((None, name) for name in outgoing)]
    states = [FREE, *(f"E{i}" for i in range(1, len(events))), FREE]
    return tuple(Step(*pair, *event) for pair, event in zip(pairwise(states), events, strict=True))


def _random(substrates: Ligands, products: Ligands) -> tuple[Step, ...]:
    def state(side: str, sites: Sequence[int]) -> str:
        return FREE + "".join(f"{side}{site + 1}" for site in sorted(sites))

    def bindings(side: str, names: Ligands) -> list[tuple[str, str, str | None]]:
        sites = range(len(names))
        return [
            (state(side, taken), state(side, (*taken, site)), names[site])
            for count in sites
            for taken in combinations(sites, count)
            for site in sites
            if site not in taken
        ]

    return (
        *(Step(without, held, binds=name) for without, held, name in bindings("s", substrates)),
        Step(state("s", range(len(substrates))), state("p", range(len(products)))),
        *(Step(held, without, releases=name) for without, held, name in reversed(bindings("p", products))),
    )


def steps_of(reaction: Reaction) -> tuple[Step, ...]:
    """All steps of a reaction that has enzyme states, with the dead ends of its active-site inhibitors.

    A competitive inhibitor binds the free enzyme, an uncompetitive one the state that holds every substrate,
    and a mixed one both.
    """
    steps = reaction.mechanism
    if isinstance(steps, str):
        steps = generate_steps(steps, ligands(reaction.substrates), ligands(reaction.products))
    free = steps[0].source
    on_cycle = [step for step in steps if step.target in {other.source for other in steps}]
    loaded = next((step.target for step in reversed(on_cycle) if step.binds), steps[0].target)
    dead_ends = [
        *((free, name) for name in reaction.competitive_inhibitors + reaction.mixed_inhibitors),
        *((loaded, name) for name in reaction.uncompetitive_inhibitors + reaction.mixed_inhibitors),
    ]
    return (*steps, *(Step(state, f"{state}:{name}", binds=name) for state, name in dict.fromkeys(dead_ends)))


def forward_cycles(steps: Sequence[Step]) -> list[tuple[int, ...]]:
    """Every route from the free enzyme back to it along the steps' directions, as indices of steps."""
    free = steps[0].source
    cycles = []
    routes: list[tuple[int, ...]] = [()]
    while routes:
        route = routes.pop()
        visited = {steps[i].target for i in route}
        here = steps[route[-1]].target if route else free
        for i, step in enumerate(steps):
            if step.source == here and step.target == free:
                cycles.append((*route, i))
            elif step.source == here and step.target not in visited:
                routes.append((*route, i))
    return sorted(cycles)
