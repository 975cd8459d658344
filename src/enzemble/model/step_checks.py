"""Whether a modeller's own steps make a mechanism for their reaction."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from enzemble.model.mechanisms import forward_cycles
from enzemble.model.model import Reaction, Step

MAX_STEPS = 100
MAX_ROUTES = 2_000


def step_faults(reaction: Reaction) -> Iterator[tuple[str, str]]:
    """Faults with their remedies. Steps may leave out participants: see `omitted`."""
    steps = reaction.mechanism
    assert not isinstance(steps, str)
    if misshapen := shape_fault(steps):
        yield misshapen
        return
    cycles = forward_cycles(steps)
    turnovers = {frozenset(_turnover([steps[i] for i in cycle]).items()) for cycle in cycles}
    if len(turnovers) > 1:
        yield (
            "its routes bind or release different metabolites",
            "Make every route carry out the same reaction",
        )
        return
    net = defaultdict(float, reaction.net)
    for name, count in sorted(turnovers.pop()):
        if not (net[name] and 0 < count / net[name] <= 1):
            fault = f"each turnover {'releases' if count > 0 else 'binds'} {abs(count)} {name}"
            yield (
                f"{fault}, but its coefficient in the equation is {net[name]:g}",
                "Make the steps match the equation",
            )


def omitted(reaction: Reaction) -> list[str]:
    """The participants that sound steps do not bind or release in full, so that the rate misses their energy."""
    if not reaction.has_states or isinstance(steps := reaction.mechanism, str):
        return []
    turnover = _turnover([steps[i] for i in forward_cycles(steps)[0]])
    return [name for name, count in reaction.net.items() if turnover.get(name) != count]


def shape_fault(steps: Sequence[Step]) -> tuple[str, str] | None:
    """Steps must be routes from the free enzyme back to it, with dead ends branching off as trees."""
    if not 0 < len(steps) <= MAX_STEPS:
        return f"the mechanism has {len(steps)} steps", f"Give between 2 and {MAX_STEPS}"
    free = steps[0].source
    if len(set(steps)) < len(steps) or any(step.source == step.target for step in steps):
        return "a step is written twice, or leads from a state to itself", "Remove it"
    sources = {state: [step.source for step in steps if step.target == state] for state in _states(steps)}
    try:
        order = list(TopologicalSorter({**sources, free: []}).static_order())
    except CycleError as error:
        fault = f"the steps loop through {', '.join(error.args[1])} without the free enzyme {free}"
        return fault, "Start at the free enzyme, and write each step once, in the direction of the reaction"
    routes = {free: 1}
    for state in order:
        routes.setdefault(state, sum(routes[source] for source in sources[state]) if state != free else 1)
    if lost := [state for state, count in routes.items() if not count]:
        fault = f"no step leads from the free enzyme {free} to {', '.join(lost)}"
        return fault, "Check the spelling, and write a dead end as a binding, like 'E + I -> EI'"
    if not sources[free]:
        return f"no step returns to the free enzyme {free}", "Close the cycle, with a step like 'EP -> E + P'"
    if max(*routes.values(), sum(routes[source] for source in sources[free])) > MAX_ROUTES:
        return f"the mechanism has more than {MAX_ROUTES:,} routes", "Fix the order of some steps"
    on_cycle = {steps[i].source for cycle in forward_cycles(steps) for i in cycle}
    if joined := [state for state in order if state not in on_cycle and len(sources[state]) > 1]:
        return (
            f"several steps lead to the dead end {joined[0]}",
            "Keep one of them; the rate law allows the same curves",
        )
    return None


def _states(steps: Sequence[Step]) -> list[str]:
    return list(dict.fromkeys(state for step in steps for state in (step.source, step.target)))


def _turnover(cycle: Sequence[Step]) -> dict[str, int]:
    made = Counter(step.releases for step in cycle)
    made.subtract(step.binds for step in cycle)
    return {name: count for name, count in made.items() if name and count}
