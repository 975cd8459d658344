"""What `discover` weighs an effector by, against estimates that share none of its steps."""

import numpy as np
import pytest
from scipy.special import logsumexp

import enzemble
from enzemble.analysis.structure.interactions import Interaction
from enzemble.analysis.structure.responses import Responses
from enzemble.formats.sources import load_table
from enzemble.kinetics.laws import active_sites
from enzemble.kinetics.variant import RARE, Perturbation, Variant
from enzemble.posterior.likelihood import posterior_of
from enzemble.posterior.problem import Problem
from enzemble.sampling.target import draw_prior
from structure_models import MODEL, chain, inhibited_by, measured

FEEDBACK = Interaction("v1", "B", "inhibitor")


def by_savage_dickey(monkeypatch, data):
    monkeypatch.setattr("enzemble.posterior.tempering.UNAFFORDABLE", 0)
    run = enzemble.discover(MODEL, data, reactions="v1", metabolites="B", most=1, draws=100, threads=1)
    assert "log_evidence" not in run.diagnostics
    return next(run.tables["trials"].query("effect == 'inhibitor'").itertuples())


def plain_monte_carlo(model, data):
    posterior = posterior_of(Problem(model, load_table(data, model)), True)[0]
    found, codes = posterior.evaluate(draw_prior(posterior, np.random.default_rng(0), 100_000))
    return logsumexp(found.at(1.0)) - np.log(np.count_nonzero(codes[0] == 1))


@pytest.mark.usefixtures("short_chains")
@pytest.mark.parametrize(
    ("truth", "error", "sign"), [(inhibited_by("B"), 0.2, 1), (chain(), 0.1, -1)], ids=["there", "absent"]
)
def test_savage_dickey_matches_plain_monte_carlo(monkeypatch, truth, error, sign):
    data = measured(truth, error=error)
    exact = plain_monte_carlo(FEEDBACK.added_to(MODEL), data) - plain_monte_carlo(MODEL, data)
    assert sign * exact > 1
    assert by_savage_dickey(monkeypatch, data).gain == pytest.approx(exact, abs=1.0)


@pytest.mark.usefixtures("short_chains")
def test_savage_dickey_matches_the_evidence_for_a_strong_effector(monkeypatch):
    data = measured(inhibited_by("B"), error=0.1)
    models = {"plain": MODEL, "regulated": FEEDBACK.added_to(MODEL)}
    evidence = enzemble.compare(models, data, draws=100, error=0.5, adaptation=False, threads=1).tables[
        "models"
    ]["log_evidence"]
    row = by_savage_dickey(monkeypatch, data)
    assert row.accepted and row.error < 3
    assert row.log_bayes_factor == pytest.approx(evidence[0] - evidence[1], abs=row.error)


@pytest.mark.parametrize(("times", "tolerance"), [(None, 0.01), (np.linspace(0.2, 6, 30).tolist(), 0.1)])
def test_responses_give_the_effect_of_a_changed_rate_law(times, tolerance):
    problem = Problem(MODEL, load_table(measured(chain(), [{"v3": 1.3}, {"v2": 1.5}], times), MODEL))
    term, slope = Perturbation(("v1",), "B"), 0.001
    changed, likelihood = posterior_of(problem, False, Variant(perturbations=(term,)))
    values = changed.values(np.zeros((changed.dimension, 1))).repeat(2, axis=1)
    values[changed.labels.index(term.labels[0]), 1] = RARE * slope ** (1 / 7)
    predicted = likelihood.predict(*changed.split(values, likelihood))[0]
    effect = (predicted[:, 1] - predicted[:, 0]) / slope

    plain, likelihood = posterior_of(problem, False)
    arguments = plain.split(plain.values(np.zeros((plain.dimension, 1))), likelihood)
    responses = Responses(likelihood, active_sites(MODEL), ["A", "B"])
    changes = responses.changes(*arguments)[:, 1, 0][responses.moments]
    found = (responses.slopes(*arguments)[..., 0] * changes).sum(axis=0)
    assert np.linalg.norm(found - effect) < tolerance * np.linalg.norm(effect)
