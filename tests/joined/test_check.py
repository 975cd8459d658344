"""The check of an ensemble against the Gaussian processes, the rates that it fills in, and what is refused."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import enzemble
from course_models import table
from enzemble.formats.model_file import model_from_text
from joined_runs import BRANCH, joined_run

TIMES = np.linspace(0, 6, 19)
CHAIN = """
[metabolites]
I = {{ concentration = 1, balanced = false }}
A = {{ concentration = 1 }}
B = {{ concentration = 1 }}
C = {{ concentration = 1 }}
[reactions.feed]
equation = "-> A"
mechanism = "fixed"
flux = 1
[reactions.first]
equation = "A -> B"
{first}
[reactions.second]
equation = "B -> C"
{second}
[reactions.third]
equation = "C ->"
{third}
"""
LAWS = {"first": "3 * A / (2 + A)", "second": "B", "third": "4 * C / (3 + C)"}


def experiment(slowed, measured="ABC"):
    """More feed, or an inhibitor that takes the `slowed` reactions down to 60%."""

    def change(t, x, feed, inhibited):
        rates = {"first": 3 * x[0] / (2 + x[0]), "second": x[1], "third": 4 * x[2] / (3 + x[2])}
        v = [feed, *(rate * (0.6 if inhibited and name in slowed else 1) for name, rate in rates.items())]
        return -np.diff(v)

    rng = np.random.default_rng(1)
    rows = [("fed", 0, "flux", "feed", 1.5, 0), ("inhibited", 0, "concentration", "I", 3, 0)]
    for condition, inputs in {"fed": (1.5, False), "inhibited": (1.0, True)}.items():
        courses = solve_ivp(change, (0, 6), [1, 1, 1], t_eval=TIMES, args=inputs, rtol=1e-8).y
        for name, true in zip("ABC", courses, strict=True):
            noisy = true * (1 + 0.03 * rng.standard_normal(len(true)))
            rows += [
                (condition, t, "concentration", name, y, 0.03 * y)
                for t, y in zip(TIMES, noisy, strict=True)
                if name in measured
            ]
    return table(*rows)


@pytest.fixture(scope="module")
def known():
    model = model_from_text(CHAIN.format(**{name: f'rate = "{law}"' for name, law in LAWS.items()}))
    return enzemble.sample(model, draws=200, threads=1)


def checked(ensemble, data):
    return enzemble.regulation(ensemble.model, data, ensemble=ensemble, times=[1], draws=200, threads=1)


@pytest.mark.parametrize("slowed", [(), ("first",), ("second",), ("third",), ("first", "third")])
def test_only_the_faulty_reactions_are_named_with_the_rate_they_lack(known, slowed):
    faults = checked(known, experiment(slowed)).tables["disagreements"]
    assert set(faults["reaction"]) == set(slowed) and (faults["condition"] == "inhibited").all()
    assert (faults["gap"] / faults["modelled"]).to_numpy() == pytest.approx(-0.4, abs=0.08)


def test_reactions_that_the_data_cannot_tell_apart_are_named_together(known):
    run = checked(known, experiment(["third"], measured="C"))
    fault = run.tables["disagreements"].iloc[0]
    assert {fault["reaction"], fault["alternatives"]} == {"second", "third"}
    assert "would explain it as well" in " ".join(run.findings)


@pytest.mark.usefixtures("short_chains")
def test_a_fit_without_the_inhibitor_is_caught_and_one_with_it_is_not():
    data, laws = experiment(["second"]), dict.fromkeys(LAWS, "gibbs = -20")
    for extra, named in (("", {"second"}), ('\ninhibitors = ["I"]', set())):
        model = model_from_text(CHAIN.format(**laws | {"second": laws["second"] + extra}))
        run = checked(enzemble.fit(model, data, draws=200, threads=1), data)
        assert set(run.tables["disagreements"]["reaction"]) == named
    share = run.tables["contributions_in_ln"].query("condition == 'inhibited' and metabolite == 'I'").iloc[0]
    assert share["role"] == "inhibitor" and share["lower"] < np.log(0.6) < share["upper"] < -0.3


def test_the_refit_clears_a_sound_law_that_the_ensemble_has_wrong():
    """As when a fit has bent it: these draws make `third` slow down with more substrate."""
    laws = {name: f'rate = "{law}"' for name, law in LAWS.items()} | {"third": "gibbs = -20"}
    data = experiment(["first"])
    run = enzemble.fit(model_from_text(CHAIN.format(**laws)), experiment([]), draws=200, threads=1)
    values = run.groups["posterior"]["parameters"].values
    # A size of 3, and a slope a third of that against each ligand's sign, for a rise and a fall alike.
    for column, label in zip(values.T, run.coords["parameter"], strict=True):
        if label.startswith("discrepancy third"):
            name, power = label.split()[2:]
            is_substrate = name in dict(run.model.reactions[run.model.reaction_index["third"]].substrates)
            column[:] = (power == "1") * (-1.0 if is_substrate else 1.0)
    found = checked(run, data).tables
    misfits = found["misfits"].set_index("reaction")
    assert misfits["score"]["third"] > 4 > misfits["pooled_score"]["third"]
    assert misfits["pooled_score"]["first"] > 10 and found["disagreements"]["reaction"][0] == "first"


@pytest.mark.parametrize(("key", "named"), [("activators", {("second", "I")}), ("inhibitors", set())])
@pytest.mark.usefixtures("short_chains")
def test_an_effector_that_the_fit_had_to_reverse_is_named(key, named):
    laws = {name: f'rate = "{law}"' for name, law in LAWS.items()} | {"second": f'gibbs = -20\n{key} = ["I"]'}
    data = experiment(["second"], measured="B")
    model = model_from_text(CHAIN.format(**laws))
    run = checked(enzemble.fit(model, data, draws=200, adaptation=False, threads=1), data)
    rows = run.tables["reversals"]
    assert set(zip(rows["reaction"], rows["metabolite"], strict=True)) == named and (rows["upper"] < 0).all()
    assert ("reversing its activator I" in " ".join(run.findings)) == bool(named)


def test_a_relative_concentration_is_checked_on_the_scale_that_was_fitted(known):
    data = experiment([]).assign(relative=lambda rows: rows["name"] == "B")
    data.loc[data["relative"], ["value", "sd"]] *= 370
    assert len(checked(known, data).tables["disagreements"])
    run = checked(enzemble.fit(known.model, data, draws=200, threads=1), data)
    assert run.tables["disagreements"].empty and run.data.rows["value"].max() > 370
    rates = [found.tables["rates"]["median"] for found in (run, checked(known, experiment([])))]
    assert list(rates[0]) == pytest.approx(list(rates[1]), abs=0.05)


def test_draws_that_cannot_be_integrated_are_counted_and_left_out():
    # From above A = 1.618 the feed outruns the law, and takes A to where that has no value.
    laws = LAWS | {"first": "A * sqrt(2 - A)"}
    model = model_from_text(CHAIN.format(**{name: f'rate = "{law}"' for name, law in laws.items()}))
    data = experiment([], measured="BC").query("condition == 'inhibited'").to_numpy().tolist()
    data = table(*data, ("inhibited", 0.5, "initial", "A", 1.618, 0.1))
    run = checked(enzemble.sample(model, draws=200, threads=1), data)
    assert 70 < run.diagnostics["failed_draws"] < 120 and "could not be integrated" in " ".join(run.findings)
    assert run.tables["contributions"].query("reaction == 'third'")["defined"].all()


def test_open_rates_come_from_the_ensemble_and_survive_saving(tmp_path):
    run = enzemble.load(joined_run(BRANCH, [("c", 0, "enzyme", "side", 3.0)]).save(tmp_path / "run"))
    rates = run.tables["rates"]
    assert dict(rates.groupby("source")["reaction"].agg(set)) == {
        "data": {"swap", "drain", "uptake - side"},
        "ensemble": {"uptake", "side"},
    }
    first = rates.query("source == 'ensemble' and time == 0")
    assert first["median"].tolist() == pytest.approx([2, 3])
    assert run.groups["posterior"]["rate"].values[0, first.index] == pytest.approx([2, 3])


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("reactions.third", "reactions.last", "the reactions last"),
        ('"B -> C"', '"B -> 2 C"', "other equations or enzymes for second"),
        ("[metabolites]", 'units = { time = "s" }\n[metabolites]', "other units"),
    ],
)
def test_an_ensemble_of_another_pathway_is_refused(known, old, new, words):
    model = model_from_text(CHAIN.format(first="", second="", third="").replace(old, new))
    with pytest.raises(enzemble.InputError, match=words):
        enzemble.regulation(model, experiment([]), ensemble=known)


def test_the_model_needs_only_the_equations(known):
    model = model_from_text(CHAIN.format(first="", second="", third=""))
    run = enzemble.regulation(model, experiment([]), ensemble=known, times=[0], draws=200, threads=1)
    assert run.tables["contributions"].query("defined")["reaction"].tolist() == ["feed"]
