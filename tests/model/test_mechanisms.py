from collections import Counter
from math import factorial

import pytest

from enzemble import Reaction, Step
from enzemble.model.mechanisms import forward_cycles, generate_steps, steps_of
from enzemble.model.step_checks import step_faults


def bi_bi(**keys):
    return Reaction("v", (("A", 1), ("B", 1)), (("P", 1), ("Q", 1)), "v", **keys)


def events(steps):
    return [
        f"+{step.binds}" if step.binds else f"-{step.releases}"
        for step in steps
        if step.binds or step.releases
    ]


def test_the_equation_gives_the_order_of_binding_and_release():
    assert events(steps_of(bi_bi())) == ["+A", "+B", "-P", "-Q"]
    assert events(steps_of(bi_bi(mechanism="ping-pong"))) == ["+A", "-P", "+B", "-Q"]
    assert events(steps_of(Reaction("v", (("A", 2),), (), "v"))) == ["+A", "+A"]


@pytest.mark.parametrize("kind", ["ordered", "random", "ping-pong"])
@pytest.mark.parametrize(("substrates", "products"), [("A", "P"), ("AB", "P"), ("AB", "PQR"), ("ABC", "PQ")])
def test_every_route_carries_out_the_reaction_once(kind, substrates, products):
    steps = generate_steps(kind, substrates, products)
    cycles = forward_cycles(steps)
    assert len(cycles) == (factorial(len(substrates)) * factorial(len(products)) if kind == "random" else 1)
    expected = Counter([*(f"+{name}" for name in substrates), *(f"-{name}" for name in products)])
    assert all(Counter(events(steps[i] for i in cycle)) == expected for cycle in cycles)


@pytest.mark.parametrize(
    ("key", "states"),
    [
        ("competitive_inhibitors", ["E"]),
        ("uncompetitive_inhibitors", ["E2"]),
        ("mixed_inhibitors", ["E", "E2"]),
    ],
)
def test_inhibitors_bind_the_free_or_the_loaded_enzyme(key, states):
    steps = steps_of(bi_bi(**{key: ("I",)}))
    assert [step.source for step in steps if step.binds == "I"] == states
    assert next(step.target for step in steps if step.binds == "B") == "E2"


BIND, RELEASE = Step("E", "EA", binds="A"), Step("EA", "E", releases="P")


@pytest.mark.parametrize(
    ("steps", "fault"),
    [
        ((BIND,), "no step returns"),
        ((BIND, RELEASE, BIND), "written twice"),
        ((BIND, RELEASE, Step("F", "EA")), "no step leads from the free enzyme E to F"),
        ((BIND, RELEASE, Step("EA", "F"), Step("F", "EA")), "loop through"),
        ((BIND, RELEASE, Step("EA", "E", releases="Q")), "routes bind or release different"),
        ((BIND, RELEASE, Step("E", "X", binds="B"), Step("EA", "X")), "several steps lead to the dead end X"),
        ((Step("E", "EA", binds="Q"), RELEASE), "binds 1 Q"),
        (generate_steps("random", "ABCD", "PQRS") * 2, "130 steps"),
    ],
)
def test_steps_that_make_no_mechanism_are_explained(steps, fault):
    assert fault in next(step_faults(bi_bi(mechanism=steps)))[0]


def test_steps_may_leave_out_participants_and_have_dead_ends():
    assert list(step_faults(bi_bi(mechanism=(BIND, RELEASE, Step("E", "EI", binds="I"))))) == []
