from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import enzemble
from enzemble import Constant, InputError, Metabolite, Model, Quantity, Reaction, Step, Units
from enzemble.formats.model_file import model_from_mapping, model_from_text
from enzemble.formats.model_keys import METABOLITE, REACTION, TOP
from enzemble.formats.model_writer import model_text

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)

EVERYTHING = """
name = "Every key"
temperature = 310.15
units = { concentration = "µM", time = "minutes" }
steady = false
tense_activity = false

[metabolites]
A = { concentration = 0.1, compound = "kegg:C00002" }
X = { concentration = [1, 5], balanced = false }
B = { concentration = { mean = 2, sd = 0.5, low = 1 } }

[enzymes.both]
promiscuous = true

[reactions]
ordered = { equation = "B + A -> 2 P", enzyme = "both", standard_gibbs = { mean = -5, sd = 1 }, subunits = 4 }
random = { equation = "A + B -> P", mechanism = "Random", enzyme = "both", standard_gibbs = {mean=1,sd=2} }
ping = { equation = "A + B -> P + Q", mechanism = "ping pong", mixed_inhibitors = "X", isoenzymes = "pair" }
mass = { equation = "0.1 A -> Q", mechanism = "mass_action", transport = true, gibbs = -0.1 }
out = { equation = "Q ->", mechanism = "diffusion", flux = { low = 0 } }
in = { equation = "-> A", mechanism = "fixed", flux = 0.30000000000000004 }
known = { equation = "P ->", rate = "2 * P / (1 + X)" }

[reactions.own]
equation = "A -> P"
mechanism = ["A + E -> EA", "EA -> EP", "EP -> E + P", "E + X -> EX"]
activators = ["B"]
inhibitors = ["P"]
competitive_inhibitors = ["Q"]
uncompetitive_inhibitors = ["B"]
enzyme_concentration = [0.01, 0.1]

[reactions.own.constants]
km.A = { mean = 3, sd = 1 }
Kcat = 600
km.P = [1, 10]
ki.X = 2
ka.B = 4
keq = 1e4

[gibbs_correlations]
ordered = { random = -0.25 }
"""


def test_every_key_is_read():
    model = model_from_text(EVERYTHING)
    reactions = {reaction.id: reaction for reaction in model.reactions}
    assert (model.units, model.steady, model.promiscuous) == (Units("uM", "min"), False, ("both",))
    assert model.balanced == ("A", "B", "P", "Q")
    assert model.metabolites[2].concentration == Quantity(low=1, mean=2, sd=0.5)
    assert reactions["ordered"].substrates == (("B", 1), ("A", 1))
    assert [reactions[name].mechanism for name in ("random", "ping", "mass")] == [
        "random",
        "ping-pong",
        "mass-action",
    ]
    assert reactions["own"].mechanism[::2] == (Step("E", "EA", binds="A"), Step("EP", "E", releases="P"))
    assert Constant("km", Quantity(1, 10), "P") in reactions["own"].constants
    assert [item.key for item in reactions["own"].constants] == [
        "ka.B",
        "kcat",
        "keq",
        "ki.X",
        "km.A",
        "km.P",
    ]
    assert model.gibbs_correlations == (("ordered", "random", -0.25),)


def test_every_mechanism_is_saved_and_loaded_unchanged(tmp_path):
    model = model_from_text(EVERYTHING)
    assert enzemble.read_model(enzemble.write_model(model, tmp_path / "saved.toml")) == model


hostile = st.sampled_from(["<script>", "=1+1", "a/b", "../x", 'a"]\n[b', "E", "mean", "2 x", "a.b", "\x7f"])
names = (hostile | st.text(min_size=1, max_size=6)).filter(str.strip)


@seeded
@given(st.lists(names, min_size=2, max_size=2, unique=True), names)
def test_any_name_stays_text(metabolites, name):
    a, b = metabolites
    steps = (Step("E", "EA", binds=a), Step("EA", "E", releases=b))
    constants = (Constant("km", Quantity(1, 2), a),)
    reaction = Reaction(name, ((a, 1),), ((b, 1),), b, mechanism=steps, activators=(b,), constants=constants)
    model = Model(name, (Metabolite(a), Metabolite(b)), (reaction,), promiscuous=(b,))
    assert model_from_text(model_text(model, {f"reactions.{name}": [name], "": [a]})) == model


def test_all_problems_come_at_once_with_file_key_and_remedy(saved):
    text = """
    temperature = 37
    [metabolites]
    A = 0.5
    [reactions.v1]
    equation = "A -> B"
    flux = "1.5 mM/h"
    inhibiters = ["B"]
    [reactions.v2]
    equation = "b -> 2C + C"
    activators = ["ATP"]
    constants = { km = 0.1 }
    """
    path = saved(text, "model.toml")
    with pytest.raises(InputError) as caught:
        enzemble.read_model(path)
    found = {
        (problem.place.removeprefix(f"{path}: "), problem.remedy[:18]) for problem in caught.value.problems
    }
    assert found == {
        ("temperature", "Write 310.15 for 3"),
        ("metabolites.A", "Write A = { concen"),
        ("reactions.v1.flux", "Give a number, wit"),
        ("reactions.v1.inhibiters", "Write 'inhibitors'"),
        ("reactions", "Write 'B', or list"),
        ("reactions", "Write '2 C', or li"),
        ("reactions.v2.activators", "List it among the "),
        ("reactions.v2.constants.km", "Write it like km.A"),
    }


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"", "no reactions"),
        (b"name = Toy", "not valid TOML.*line 1"),
        (b"[reactions.v]\nflux = 1", "reactions.v.equation"),
    ],
)
def test_a_file_that_is_no_model_says_why(saved, content, fault):
    with pytest.raises(InputError, match=fault):
        enzemble.read_model(saved(content, "model.toml"))


def test_a_file_saved_on_windows_is_the_same_model(saved):
    path = saved("\ufeff" + EVERYTHING.replace("\n", "\r\n"), "model.toml")
    assert enzemble.read_model(path) == model_from_text(EVERYTHING)


keys = st.sampled_from(["mean", "sd", "low", "high", "km", "kcat", "A", "v", "time", "promiscuous"])
values = st.recursive(
    st.sampled_from(["A", "A -> B", "E + A -> EA", "fixed", "", True, 10**400, 0, 1]) | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=5,
)


@seeded
@given(st.sampled_from([*TOP, *METABOLITE, *REACTION]), values)
def test_any_value_of_any_key_gives_a_savable_model_or_our_own_error(key, value):
    document = {"metabolites": {"A": {}}, "reactions": {"v": {"equation": "A -> B"}}}
    table = (
        document
        if key in TOP
        else document["metabolites"]["A"]
        if key in METABOLITE
        else document["reactions"]["v"]
    )
    table[key] = value
    model = None
    with suppress(InputError):
        model = model_from_mapping(document)
    assert model is None or model_from_text(model_text(model)) == model
