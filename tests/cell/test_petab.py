"""A small PEtab problem, varied. In its model X0 = 1 makes A at the rate k, and A decays at the rate 1."""

import libsbml
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import enzemble
from enzemble.cli.app import run
from sbml_models import chain, event, rule

PROBLEM = """
format_version: 1
parameter_file: parameters.tsv
problems:
- {sbml_files: [model.xml], condition_files: [conditions.tsv], observable_files: [observables.tsv],
   measurement_files: [measurements.tsv]}
"""
PARAMETER = {"parameterId": "k", "parameterScale": "log10", "lowerBound": 0.01, "upperBound": 100}
PARAMETER |= {"nominalValue": 2, "estimate": 1}
OBSERVABLE = {"observableId": "seen", "observableFormula": "A", "noiseFormula": 0.1}
READING = {"observableId": "seen", "simulationConditionId": "c1", "time": 1, "measurement": 1.5}


def level(k, time, start=1.0):
    return k + (start - k) * np.exp(-time)


@pytest.fixture
def problem(tmp_path):
    def problem(
        parameters=({},), observables=({},), measurements=({},), conditions=({},), text=PROBLEM, more=None
    ):
        def change(model):
            rule(model, "initial", "k", "1"), model.removeInitialAssignment("k")
            model.getReaction("r1").getKineticLaw().setMath(libsbml.parseL3Formula("k * c * X0"))
            if more:
                rule(model, "initial", "u", "1"), model.removeInitialAssignment("u")
                more(model)

        libsbml.writeSBMLToFile(chain(change), str(tmp_path / "model.xml"))
        for name, usual, rows in (
            ("parameters", PARAMETER, parameters),
            ("observables", OBSERVABLE, observables),
            ("measurements", READING, measurements),
            ("conditions", {"conditionId": "c1"}, conditions),
        ):
            pd.DataFrame([usual | row for row in rows]).to_csv(
                tmp_path / f"{name}.tsv", sep="\t", index=False
            )
        (tmp_path / "problem.yaml").write_text(text)
        return tmp_path / "problem.yaml"

    return problem


def log_likelihood(*inputs):
    return enzemble.check(*inputs, threads=1).diagnostics["log_likelihood"]


@pytest.mark.parametrize(
    ("scale", "kind", "given", "law", "transform"),
    [
        ("log10", None, None, stats.uniform(-2, 4), np.log10),
        ("lin", None, None, stats.uniform(0, 100), np.asarray),
        ("log10", "uniform", "1;300", stats.uniform(1, 299), np.asarray),
        ("log10", "parameterScaleUniform", "-1;1", stats.uniform(-1, 2), np.log10),
        ("log10", "normal", "-1;3", stats.norm(-1, 3), np.asarray),
        ("lin", "laplace", "2;3", stats.laplace(2, 3), np.asarray),
        ("lin", "logNormal", "1;4", stats.norm(1, 4), np.log),
        ("log10", "logLaplace", "1;0.5", stats.laplace(1, 0.5), np.log),
        ("log10", "parameterScaleNormal", "1;1.5", stats.norm(1, 1.5), np.log10),
        ("log", "parameterScaleLaplace", "-1;2", stats.laplace(-1, 2), np.log),
    ],
)
def test_a_prior_is_as_stated_within_the_bounds(problem, scale, kind, given, law, transform):
    path = problem([{"parameterScale": scale, "objectivePriorType": kind, "objectivePriorParameters": given}])
    rows = enzemble.predict(path, times=[0], per_draw=True, draws=3000, threads=1)
    low, high = law.cdf(transform([0.01, 100]))
    shares = (law.cdf(transform(rows["value"][rows["name"] == "r1"])) - low) / (high - low)
    assert stats.kstest(shares, "uniform").pvalue > 0.001


def test_an_observable_has_the_formula_and_errors_that_it_states(problem):
    formula = "observableParameter1_seen * piecewise(log(A, 2), time > 1 && !(A < 0), arcsinh(A)^2) + sign(k)"
    observable = {"observableFormula": formula, "noiseFormula": "0.1 * A + noiseParameter1_seen"}
    observable |= {"observableTransformation": "log10", "noiseDistribution": "laplace"}
    readings = [
        {"observableParameters": 3, "noiseParameters": "k"},
        {"observableParameters": "k", "noiseParameters": 0.2, "time": 2},
    ]
    seen = np.array([3 * np.arcsinh(level(2, 1)) ** 2, 2 * np.log2(level(2, 2))]) + 1
    expected = stats.laplace(np.log10(seen), 0.1 * level(2, np.array([1, 2])) + [2, 0.2]).logpdf(
        np.log10(1.5)
    ) - np.log(1.5 * np.log(10))
    assert log_likelihood(problem(observables=[observable], measurements=readings)) == pytest.approx(
        expected.sum()
    )


def test_dense_readings_are_not_interpolated(problem):
    times = np.linspace(0, 20, 80)
    path = problem(
        observables=[{"observableFormula": "sin(9 * time)"}], measurements=[{"time": t} for t in times]
    )
    assert log_likelihood(path) == pytest.approx(stats.norm(np.sin(9 * times), 0.1).logpdf(1.5).sum())


def test_a_course_goes_on_from_a_steady_state_and_its_files_convert(problem, tmp_path):
    conditions = [{"conditionId": "before", "X0": 3}, {"X0": 1}, {"conditionId": "reference", "A": "k"}]
    readings = [
        {"preequilibrationConditionId": "before"},
        {"preequilibrationConditionId": "before", "simulationConditionId": "reference"},
        {},
        {"simulationConditionId": "before", "time": np.inf},
    ]
    path = problem(measurements=readings, conditions=conditions)
    expected = stats.norm([level(2, 1, 6), level(6, 1, 2), level(2, 1), 6], 0.1).logpdf(1.5).sum()
    assert log_likelihood(path) == pytest.approx(expected)
    assert log_likelihood(*enzemble.convert(path, tmp_path / "out", keep_laws=True).files) == pytest.approx(
        expected
    )


@pytest.mark.parametrize(("cells", "seen"), [({"A": -3}, level(2, 1, -3)), ({"X0": -3}, level(-6, 1))])
def test_a_condition_may_take_a_species_below_zero(problem, cells, seen):
    assert log_likelihood(problem(conditions=[cells])) == pytest.approx(stats.norm(seen, 0.1).logpdf(1.5))


def test_a_constant_species_keeps_the_level_at_which_it_settled(problem):
    path = problem(
        conditions=[{"u": 5}, {"conditionId": "before", "u": 3}],
        measurements=[{"preequilibrationConditionId": "before"}],
        more=lambda model: rule(model, "initial", "X0", "u"),
    )
    assert log_likelihood(path) == pytest.approx(stats.norm(6, 0.1).logpdf(1.5))


def test_a_fit_has_the_exact_posterior_and_predicts_from_its_folder(problem, tmp_path):
    assert run(["fit", str(problem()), "-o", str(tmp_path / "run"), "--threads", "1"]) == 0
    k = np.geomspace(0.01, 100, 4001)
    likelihood = stats.norm(level(k, 1), 0.1).pdf(1.5)
    mean = np.average(k, weights=likelihood)
    sd = np.average((k - mean) ** 2, weights=likelihood) ** 0.5
    assert enzemble.load(tmp_path / "run").diagnostics["log_evidence"] == pytest.approx(
        np.log(likelihood.mean()), abs=0.3
    )
    found = enzemble.predict(tmp_path / "run", threads=1).set_index("name").loc["seen"]
    assert found["mean"] == pytest.approx(mean, abs=0.2 * sd) and found["sd"] == pytest.approx(sd, rel=0.15)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"parameters": [{"lowerBound": 200}]}, "parameters.tsv: lowerBound"),
        ({"parameters": [{"parameterScale": "log2"}]}, "parameters.tsv: "),
        ({"parameters": [{"nominalValue": "two"}]}, "parameters.tsv: "),
        ({"parameters": [{"objectivePriorType": "normal"}]}, "parameters.tsv: "),
        ({"observables": [{"observableFormula": "A +"}]}, "observables.tsv: "),
        ({"observables": [{"observableFormula": "B"}]}, "parameters.tsv: "),
        ({"observables": [{"noiseFormula": 0}]}, "measurements.tsv: row 2"),
        ({"measurements": [{"observableId": "unseen"}]}, "measurements.tsv: "),
        ({"measurements": [{"simulationConditionId": "c2"}]}, "measurements.tsv: "),
        ({"measurements": [{"time": "soon"}]}, "measurements.tsv: row 2"),
        ({"measurements": [{"time": None}]}, "measurements.tsv: "),
        ({"measurements": [{"measurement": None}]}, "measurements.tsv: "),
        ({"measurements": [{"measurement": np.inf}]}, "measurements.tsv: "),
        ({"measurements": []}, "measurements.tsv: "),
        ({"conditions": [{"unknown": 1}]}, "conditions.tsv: "),
        ({"conditions": [{}, {}]}, "conditions.tsv: "),
        (
            {
                "conditions": [{"c": 2}, {"conditionId": "before"}],
                "measurements": [{"preequilibrationConditionId": "before"}],
            },
            "conditions.tsv: row 2: c has another size",
        ),
        (
            {"parameters": [{}, {"parameterId": "u"}], "more": lambda m: event(m, "time >= u", A="5")},
            "the time is uncertain",
        ),
        ({"text": PROBLEM.replace("conditions.tsv", "lost.tsv")}, "lost.tsv"),
        ({"text": PROBLEM.replace("version: 1", "version: 2.0.0")}, "only version 1"),
        ({"text": PROBLEM.replace("parameter_file", "parameters")}, "problem.yaml: "),
        ({"text": "reactions: []"}, "not a PEtab problem"),
        ({"text": "a: ["}, "problem.yaml: "),
    ],
)
def test_a_faulty_problem_is_refused_with_its_place(problem, capsys, change, message):
    assert run(["check", str(problem(**change))]) == 2
    assert message in capsys.readouterr().err
