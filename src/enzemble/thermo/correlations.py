"""Standard Gibbs energies whose errors are correlated, as those of eQuilibrator are."""

from collections.abc import Iterator, Mapping

import numpy as np

from enzemble.errors import InputProblem, listing
from enzemble.model.model import Model
from enzemble.polytope.system import Correlated
from enzemble.thermo.claims import PLAUSIBLE, Claims

# Estimates that obey the loop law have a singular covariance, and a table rounds both it and the means. Each
# energy keeps an error of its own, so that closing a loop spends that and not a real uncertainty.
OWN_SHARE = 1e-3  # of its variance
OWN_SD = 0.03  # kJ/mol


def correlated_energies(model: Model, variable_of: Mapping[int, int]) -> Correlated:
    """The correlations among the standard energies that have a variable, by the index of their reaction."""
    names, matrix = model.correlated_gibbs
    kept = [i for i, name in enumerate(names) if model.reaction_index[name] in variable_of]
    if not kept:
        return Correlated()
    reactions, matrix = [model.reaction_index[names[i]] for i in kept], matrix[np.ix_(kept, kept)]
    sd = np.array([energy.sd for j in reactions if (energy := model.reactions[j].standard_gibbs)])
    own = OWN_SHARE + (OWN_SD / sd) ** 2 - 2 * min(np.linalg.eigvalsh(matrix)[0], 0.0)
    root = np.linalg.cholesky(matrix + np.diag(own))
    return Correlated(np.array([variable_of[j] for j in reactions]), np.linalg.inv(root))


def implausible_together(model: Model, energies: Claims, typical: np.ndarray) -> Iterator[InputProblem]:
    """A problem if the `typical` values that the constraints leave are plausible only one at a time."""
    system, (variables, whitener) = energies.system, energies.correlated
    errors = system.whitened(typical - system.mean)[variables]
    if (distance := np.linalg.norm(errors)) < PLAUSIBLE + np.sqrt(len(errors)):
        return
    influence = np.abs(errors @ whitener) / system.sd[variables]
    blamed = [variables[i] for i in np.argsort(-influence) if influence[i] > 0.2 * influence.max()]
    claim_on = {claim.variable: claim for claim in energies.claims}
    yield InputProblem(
        model.place("gibbs_correlations"),
        f"the directions, concentrations and loops take these {distance:.0f} sd from what their correlations "
        f"allow: {listing(claim_on[variable].subject for variable in blamed)}",
        "Check their signs and their equations, widen the concentrations, or leave out the correlations",
    )
