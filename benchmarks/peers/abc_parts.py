"""pyABC on a budget, with our prior and a kernel with which it lasts in a hundred dimensions."""

import logging
import tempfile
from contextlib import suppress
from time import process_time

import numpy as np
import pyabc

from enzemble.sampling.target import draw_prior


class Prior(pyabc.DistributionBase):
    """As one vector, since pyABC's own distributions make a call to SciPy for each coordinate."""

    def __init__(self, target):
        self.target, self.rng = target, np.random.default_rng(0)
        self.names = [f"z{i:03}" for i in range(target.dimension)]
        polytope = target.polytope
        self.precision = np.r_[polytope.precision, np.ones(target.dimension - polytope.dimension)]

    def position(self, parameter):
        return np.array([parameter[name] for name in self.names])

    def rvs(self):
        return pyabc.Parameter(dict(zip(self.names, draw_prior(self.target, self.rng, 1)[:, 0], strict=True)))

    def pdf(self, parameter):
        position, polytope = self.position(parameter), self.target.polytope
        is_inside = (polytope.constraints @ position[: polytope.dimension] <= polytope.limits).all()
        return is_inside * np.exp(-0.5 * self.precision @ position**2)


class Shifted(pyabc.transition.Transition):
    """Standard normals about the last generation's mean, where that is clearly not zero.

    pyABC's default kernel soon leaves one effective draw, and then stops with weights that are not numbers.
    """

    def fit(self, samples, weights):
        self.names, mean = list(samples.columns), weights @ samples.to_numpy()
        self.centre = np.where(mean**2 > 4 * (weights @ weights), mean, 0.0)

    def rvs_single(self):
        values = self.centre + np.random.standard_normal(len(self.names))  # noqa: NPY002 (as pyABC's own do)
        return pyabc.Parameter(dict(zip(self.names, values, strict=True)))

    def pdf(self, sample):
        return np.exp(-0.5 * np.sum((np.array([sample[name] for name in self.names]) - self.centre) ** 2))


class Spent(Exception):
    pass


def generations(simulate, prior, distance, measured, size, kernel, budget):
    """Each finished generation's CPU time, positions and weights, and the time in all."""

    def within_budget(parameter):
        if process_time() - began > budget:
            raise Spent
        return simulate(parameter)

    logging.getLogger("ABC").setLevel(logging.ERROR)
    np.random.seed(0)  # noqa: NPY002 (pyABC draws from the global stream)
    abc = pyabc.ABCSMC(
        within_budget, prior, distance, size, transitions=kernel, sampler=pyabc.SingleCoreSampler()
    )
    with tempfile.TemporaryDirectory() as folder:
        history, ends = abc.new(f"sqlite:///{folder}/abc.db", measured), []
        store, began = history.append_population, process_time()
        history.append_population = lambda *given, **named: (
            store(*given, **named),
            ends.append(process_time() - began),
        )
        # It reports collapsed weights by an assertion.
        with suppress(Spent, AssertionError):
            abc.run()
        spent, found = process_time() - began, []
        for number, end in enumerate(ends):
            table, weights = history.get_distribution(t=number)
            found.append((end, table[prior.names].to_numpy().T, weights))
    return found, spent
