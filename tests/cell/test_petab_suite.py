"""Log likelihoods against PEtab's test suite, and against AMICI's for published problems."""

import pandas as pd
import pytest
import yaml

from enzemble.formats.sources import load_inputs
from enzemble.posterior.likelihood import nominal_log_likelihood, posterior_of
from enzemble.posterior.problem import Problem
from shared_data import shared

PROBLEMS = "Bachmann Blasi Boehm Brannmark Bruno Crauste Fujita Zheng"


def log_likelihood(path):
    return nominal_log_likelihood(Problem(*load_inputs(path)))


@pytest.mark.parametrize("case", [f"{number:04}" for number in range(1, 21)])
def test_a_case_of_the_suite(case):
    solution = yaml.safe_load(shared(f"petab/suite/{case}/_{case}_solution.yaml").read_text())
    found = log_likelihood(shared(f"petab/suite/{case}/_{case}.yaml"))
    assert found == pytest.approx(solution["llh"], abs=solution["tol_llh"])


@pytest.mark.parametrize("author", PROBLEMS.split())
def test_a_published_problem(author):
    known = pd.read_csv(shared("petab/problems/log_likelihoods.csv"))
    ((name, expected),) = known[known["problem"].str.startswith(author)].to_numpy()
    assert log_likelihood(shared(f"petab/problems/{name}/{name}.yaml")) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("name", ["Bruno_JExpBot2016", "Fujita_SciSignal2010"])
def test_a_fit_integrates_closely_enough(name):
    problem = Problem(*load_inputs(shared(f"petab/problems/{name}/{name}.yaml")))
    used = nominal_log_likelihood(problem, posterior_of(problem, False)[1].method)
    assert used == pytest.approx(nominal_log_likelihood(problem), abs=0.05)
