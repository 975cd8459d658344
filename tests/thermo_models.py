"""Small models written as in a model file, and random ones around a state that is known to be feasible."""

import numpy as np
import pytest

from enzemble.errors import InputError
from enzemble.formats.model_file import model_from_mapping
from enzemble.model.model import Metabolite, Model, Reaction
from enzemble.model.quantity import Quantity
from enzemble.thermo.reference import reference_space

EITHER = [-5, 5]
RT = 8.314e-3 * 298.15


def normal(mean, sd):
    return {"mean": mean, "sd": sd}


def step(equation, flux=None, gibbs=(-10, -1), **more):
    keys = {"equation": equation, "flux": flux, "gibbs": gibbs, **more}
    return {key: value for key, value in keys.items() if value is not None}


def pathway(*steps, concentrations=None, **top):
    """The reactions are named a, b, c and so on. X and Y are unbalanced."""
    metabolites = {name: {"balanced": False} for name in "XY"}
    for name, value in (concentrations or {}).items():
        metabolites.setdefault(name, {})["concentration"] = value
    reactions = dict(zip("abcdefgh", steps, strict=False))
    return model_from_mapping({"reactions": reactions, "metabolites": metabolites, **top}, "m.toml")


def states(model, count=4000):
    """The space, and draws of its fluxes, energies and concentrations."""
    space = reference_space(model)
    points = space.polytope.draw(np.random.default_rng(0), count)
    rng, maps = np.random.default_rng(1), (space.flux, space.gibbs, space.log_concentration)
    nominal = zip(*(part(points).tolist() for part in maps), strict=True)
    settled = [space.settled(*state, lambda _: rng.standard_normal()) for state in nominal]
    flux, gibbs, logs, _, margin = map(np.array, zip(*settled, strict=True))
    return space, flux[margin > 0], gibbs[margin > 0], np.exp(logs[margin > 0])


def problems(model):
    with pytest.raises(InputError) as caught:
        reference_space(model)
    return caught.value.problems


def random_network(size, seed, standard=1.0, exact=0.1, flux_error=0.1):
    """About `size` reactions with loops and cofactors; `standard` of them have standard energies."""
    rng = np.random.default_rng(seed)
    count, cofactors = max(3, size * 3 // 4), 4
    names = [f"m{i}" for i in range(count)] + [f"c{i}" for i in range(cofactors)]
    pairs = [(rng.integers(max(0, i - 5), i), i) for i in range(1, count)]
    while len(pairs) < size:
        i = rng.integers(count - 1)
        pairs.append((i, min(count - 1, i + rng.integers(1, 8))))
    matrix = np.zeros((len(names), len(pairs)))
    for j, (source, target) in enumerate(pairs):
        matrix[[source, target], j] = -1, 1
        if rng.random() < 0.3:
            matrix[count + rng.permutation(cofactors)[:2], j] = -1, 1
    balanced = np.count_nonzero(matrix, axis=1) > 1
    balanced[[0, *range(count, len(names))]] = False

    # Currents in a network of resistors balance, and run down their potentials.
    potential, conductance = rng.normal(0, 20, len(names)), rng.lognormal(0, 1, len(pairs))
    laplacian = matrix * conductance @ matrix.T
    potential[balanced] = -np.linalg.solve(
        laplacian[np.ix_(balanced, balanced)], laplacian[np.ix_(balanced, ~balanced)] @ potential[~balanced]
    )
    gibbs = potential @ matrix
    gibbs[np.abs(gibbs) < 1e-9] = 0
    flux, concentration = -conductance * gibbs, rng.lognormal(-1, 1.5, len(names))
    standard_gibbs = gibbs - RT * np.log(concentration * 1e-3) @ matrix

    def around(value, width):
        kind = rng.random()
        if kind < exact or not width:
            return Quantity.exactly(value)
        if kind < 0.4:
            return Quantity(mean=value + width * rng.uniform(-0.3, 0.3), sd=width / 2)
        return Quantity(value - width * rng.uniform(0.1, 1), value + width * rng.uniform(0.1, 1))

    metabolites = [
        Metabolite(name, Quantity(c / rng.uniform(1.2, 20), c * rng.uniform(1.2, 20)), bool(kept))
        for name, c, kept in zip(names, concentration, balanced, strict=True)
    ]
    reactions = []
    for j, column in enumerate(matrix.T):
        sides = [tuple((names[i], 1.0) for i in np.flatnonzero(column == sign)) for sign in (-1, 1)]
        key, value = ("standard_gibbs", standard_gibbs) if rng.random() < standard else ("gibbs", gibbs)
        known = {key: around(value[j], 5.0), "flux": around(flux[j], flux_error * abs(flux[j]))}
        reactions.append(Reaction(f"v{j}", *sides, f"v{j}", **known))
    return Model("random", tuple(metabolites), tuple(reactions))
