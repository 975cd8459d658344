from dataclasses import replace

import numpy as np
import pytest

from enzemble import Constant, Metabolite, Model, Quantity, Reaction
from enzemble.errors import did_you_mean
from enzemble.model.validation import kinetic_problems, structural_problems

ONE = Quantity.exactly(1.0)
NORMAL = Quantity(mean=-5.0, sd=1.0)
FIRST = Reaction("v1", (("S", 1),), (("A", 2),), "v1", standard_gibbs=NORMAL, inhibitors=("S",))
MODEL = Model(
    "chain",
    (Metabolite("S", balanced=False), Metabolite("A")),
    (FIRST, *(Reaction(name, (("A", 1),), (), "E", standard_gibbs=NORMAL) for name in ("v2", "v3"))),
)


def with_first(**changes):
    return replace(MODEL, reactions=(replace(FIRST, **changes), *MODEL.reactions[1:]))


def test_a_sound_model_gives_its_matrices():
    assert structural_problems(MODEL) == kinetic_problems(MODEL) == []
    assert MODEL.stoichiometry.tolist() == [[-1, 0, 0], [2, -1, -1]]
    assert (MODEL.balanced, MODEL.enzymes) == (("A",), ("v1", "E"))
    names, matrix = replace(MODEL, gibbs_correlations=(("v3", "v1", -0.5),)).correlated_gibbs
    assert names == ("v1", "v3")
    assert matrix.tolist() == [[1, -0.5], [-0.5, 1]]


@pytest.mark.parametrize(
    ("changes", "key", "fault"),
    [
        ({"flux": Quantity(2, 1)}, "flux", "lower bound 2 is above"),
        ({"flux": Quantity.exactly(np.nan)}, "flux", "not a finite number"),
        ({"gibbs": Quantity(mean=1, sd=-1)}, "gibbs", "the sd is -1"),
        ({"gibbs": Quantity(0, 1, 2, 1)}, "gibbs", "outside its bounds"),
        ({"activators": ("X",)}, "activators", "'X' is not a metabolite"),
        ({"rate": "2 * X"}, "rate", "'X' is not a metabolite"),
        ({"mechanism": "orderd"}, "mechanism", "Write 'ordered'"),
        ({"subunits": 0}, "subunits", "0 subunits"),
        ({"enzyme_concentration": Quantity.exactly(0)}, "enzyme_concentration", "negative or zero"),
        ({"constants": (Constant("kcat", Quantity(-1, 5)),)}, "constants.kcat", "negative or zero"),
        ({"constants": (Constant("kcat", ONE),) * 2}, "constants.kcat", "given twice"),
        ({"constants": (Constant("km", ONE),)}, "constants.km", "needs a metabolite"),
        ({"constants": (Constant("ki", ONE, "A"),)}, "constants.ki.A", "not an inhibitor of v1"),
        ({"constants": (Constant("ka", ONE, "S"),)}, "constants.ka.S", "not an activator of v1"),
        (
            {"constants": (Constant("vmax", ONE),), "mechanism": "mass-action"},
            "constants.vmax",
            "has no vmax",
        ),
    ],
)
def test_each_structural_fault_is_placed_at_its_key(changes, key, fault):
    (problem,) = structural_problems(with_first(**changes))
    assert problem.place == f"model: reactions.v1.{key}"
    assert fault in str(problem)


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"standard_gibbs": None}, "has no Gibbs energy"),
        ({"mechanism": "mass-action"}, "inhibitors would have no effect"),
        ({"products": (("A", 1.5),)}, "fractional coefficient"),
        ({"products": (("A", 5),), "mechanism": "random"}, "at most 4"),
        ({"products": (("A", 1e9),)}, "more than 100 steps"),
    ],
)
def test_what_only_kinetics_needs_does_not_stop_other_analyses(changes, fault):
    assert structural_problems(with_first(**changes)) == []
    assert fault in kinetic_problems(with_first(**changes))[0].fault


@pytest.mark.parametrize(
    ("pairs", "fault"),
    [
        ([("v1", "v9", 0.1)], "'v9' is not a reaction"),
        ([("v1", "v2", 1.5)], "not a correlation"),
        ([("v1", "v2", 0.1), ("v2", "v1", 0.1)], "given twice"),
        ([("v1", "v2", 0.9), ("v1", "v3", 0.9), ("v2", "v3", -0.9)], "contradict"),
    ],
)
def test_correlations_must_come_from_a_covariance(pairs, fault):
    assert fault in structural_problems(replace(MODEL, gibbs_correlations=tuple(pairs)))[0].fault


def test_a_slip_is_recognised_among_thousands_of_names():
    names = [f"metabolite_{i}_c" for i in range(5_000)]
    assert did_you_mean("Metabolite_4321", names, "") == "Write 'metabolite_4321_c' if that is meant"


def test_singular_correlations_are_allowed():
    pairs = (("v1", "v2", -0.5), ("v1", "v3", -0.5), ("v2", "v3", -0.5))
    assert structural_problems(replace(MODEL, gibbs_correlations=pairs)) == []
