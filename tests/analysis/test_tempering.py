import numpy as np
import pandas as pd

from enzemble.posterior.tempering import convergence
from enzemble.sampling.screening import Particles
from enzemble.sampling.smc import Population


def test_islands_that_disagree_name_the_values_at_stake():
    predicted = np.random.default_rng(0).standard_normal((5, 512))
    predicted[0] = 7.0
    population = Population(Particles(predicted, *predicted[:2], predicted), np.zeros(4), temperature=1.0)
    names = pd.Series(["fixed", "a", "b", "c", "b"])
    assert convergence(population, names, predicted, 512)["converged"]
    predicted[1:, :128] += np.array([[1.5], [3.0], [0.3], [2.0]])
    found = convergence(population, names, predicted, 512)
    assert (found["converged"], found["disputed_values"], found["disputed_names"]) == (False, 3, ["b", "a"])
