"""Whether the rate laws can hold every balanced metabolite at a level of its own.

The Jacobian N·ε, with each conserved pool's total held, must be regular (Reder 1988). If it is singular for
random elasticities ε of the model's sparsity, it is so for all.
"""

from collections.abc import Collection, Iterator

import numpy as np

from enzemble.errors import InputProblem, listing
from enzemble.model.dependence import rate_depends_on
from enzemble.model.model import Model
from enzemble.polytope.elimination import null_space, product
from enzemble.thermo.pools import conserved_pools, pool_text


def undetermined_totals(
    model: Model, direction: np.ndarray, absent: Collection[str]
) -> Iterator[InputProblem]:
    """A problem for each amount that could settle anywhere. `absent` are the reactions without an enzyme."""
    if model.growth and direction[model.reaction_index[model.growth.id]]:
        return  # dilution brings every amount back
    rng, rows = np.random.default_rng(0), {name: i for i, name in enumerate(model.balanced)}
    elasticities = np.zeros((len(model.reactions), len(rows)))
    for j, reaction in enumerate(model.reactions):
        if reaction.id not in absent:
            columns = [rows[name] for name in rate_depends_on(model, reaction) if name in rows]
            elasticities[j, columns] = rng.uniform(1, 2, len(columns))
    responds, balances = elasticities.any(axis=1), model.balances(model.balanced)
    # A metabolite that nothing reaches stays where it is.
    reached = balances[:, responds | (direction != 0)].any(axis=1)
    if not model.steady or not reached.any():
        return
    names, balances, elasticities = (
        np.array(model.balanced)[reached],
        balances[reached],
        elasticities[:, reached],
    )

    pools, totals = conserved_pools(balances), conserved_pools(balances[:, responds])
    # The totals that only unresponsive rates change, less those that follow from others and from the pools.
    repeated = null_space(np.vstack([pools, totals]).T)[1] - len(pools)
    open_totals = np.delete(totals, repeated, axis=0)
    for total in open_totals:
        changes = product(total, balances)
        changing = [model.reactions[j].id for j in np.flatnonzero(changes)]
        yield InputProblem(
            model.place(f"reactions.{changing[-1]}.mechanism"),
            f"nothing determines the total {pool_text(total, names)}: only {listing(changing)} can change it, "
            "at rates that respond to no balanced metabolite",
            'Let one of them respond, as mechanism = "diffusion" does in an outflow, or set balanced = false for '
            "one member",
        )
    if len(open_totals):
        return
    held = np.vstack([balances @ elasticities, pools * rng.uniform(1, 2, len(names))])
    for drift in null_space(held, np.argsort(np.count_nonzero(held, axis=0), kind="stable"))[0].T:
        free = names[drift != 0].tolist()
        yield InputProblem(
            model.place(f"metabolites.{free[0]}"),
            f"nothing determines the total of {listing(free)}: no rate that changes it responds to it",
            'Give it an outflow that responds, such as mechanism = "diffusion", or set balanced = false',
        )
