"""What growth and a culture add to the balances.

Growth dilutes the cell. The biomass equation is taken to include the reference's free metabolites, so that adds only
-μ·(c - c_ref), which leaves the reference steady and every conserved total in place. In the vessel,

    dX/dt = (μ - D)·X,    dc/dt = X·Σ N·v + D·(c_feed - c),    dV/dt = feed rate,    D = dilution rate + feed rate / V

for the biomass X, each metabolite c of the medium, and the volume V over its first (Nielsen & Villadsen 1994).
"""

from enzemble.kinetics.adaptation import GROWTH_SIGNAL
from enzemble.kinetics.state import State
from enzemble.lanes.graph import Value, dot
from enzemble.model.declarations import BIOMASS, DILUTION_RATE, FEED, FEED_RATE

VOLUME = "<volume>"  # no metabolite has such a name


def source(state: State, name: str, mass: Value) -> Value:
    """The part of mass·dx/dt that is not the stoichiometry times the rates."""
    model = state.model
    growth = state.rate(model.growth.id) if model.growth else 0.0
    if name in model.balanced:
        return growth * (mass * (state.resting(name) - state[name]))
    if name == GROWTH_SIGNAL and model.growth:
        return growth - state.reference.flux[model.growth.id] * state[name]
    if name == VOLUME:
        return state.value(FEED_RATE)
    dilution = state.value(DILUTION_RATE) + state.value(FEED_RATE) / state[VOLUME]
    if name == BIOMASS:
        return (growth - dilution) * (mass * state[name])
    row = model.stoichiometry[model.metabolite_index[name]]
    made = dot(row[row != 0].tolist(), [state.rate(model.reactions[j].id) for j in row.nonzero()[0]])
    inflow = state.value(FEED + name) - state.value(name)
    return state.value(BIOMASS) * made + dilution * (model.capacity(name) * inflow)
