"""Log likelihoods against PEtab's test suite, and against AMICI's for published problems."""

import pandas as pd
import pytest
import yaml

from enzemble.analysis.check import _at_nominal
from enzemble.formats.sources import load_inputs
from enzemble.posterior.problem import Problem
from shared_data import shared

PROBLEMS = "Bachmann Blasi Boehm Brannmark Bruno Crauste Fujita Zheng"


def log_likelihood(path):
    return _at_nominal(Problem(*load_inputs(path)))["log_likelihood"]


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
