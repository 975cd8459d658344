"""What is known of the reference concentrations."""

from math import exp, inf, log, log1p, sqrt

from enzemble.errors import listing
from enzemble.model.membranes import proton_levels
from enzemble.model.model import Model
from enzemble.model.quantity import Quantity
from enzemble.thermo.claims import Claim

DEFAULT_MOLAR = (1e-6, 1e-2)  # the usual range of metabolites in a cell


def concentration_claims(model: Model) -> tuple[dict[str, Claim], list[str]]:
    """A claim on ln(molar concentration) for each metabolite that has or needs one, and notices."""
    needed = {*model.balanced, *model.medium}
    for column, reaction in zip(model.stoichiometry.T, model.reactions, strict=True):
        if reaction.standard_gibbs is not None:
            needed.update(model.metabolites[i].id for i in column.nonzero()[0])
        if reaction.rate is not None:
            needed.update(model.reads(reaction.rate))
    unit, protons = model.units.concentration, proton_levels(model)
    molar, claims, assumed, closed = model.molar, {}, [], []
    for i, metabolite in enumerate(model.metabolites):
        name, given = metabolite.id, metabolite.concentration
        subject, cost = f"the concentration of {name}", model.rt
        if given is not None and not metabolite.is_zero:
            value = logarithm(given, molar)
            if not given.sd and (given.low <= 0 or given.high == inf):
                closed.append(f"{name} ({_shown(value, molar)} {unit})")
            cost *= 5 if given.is_exact else 2
        elif name in protons:
            value, cost = Quantity.exactly(log(protons[name])), cost * 5
            subject += ", from the pH of its compartment,"
        elif name in needed or metabolite.is_zero:
            value = logarithm(Quantity(), molar)
            subject = f"the {'default' if given is None else 'usual'} concentration of {name}"
            subject, cost = subject + ", at which its rate laws are anchored," * metabolite.is_zero, cost / 2
            assumed += [name] * (given is None)
        else:
            continue
        place = model.place(f"metabolites.{name}.concentration")
        claims[name] = Claim(i, value, place, subject, unit, cost=cost, molar=molar)
    notices = []
    if assumed:
        default = _shown(logarithm(Quantity(), molar), molar)
        notices.append(f"No concentration is given for {listing(assumed)}: assumed {default} {unit}.")
    if closed:
        notices.append(
            f"Concentrations are flat in their logarithm, so open ranges were closed: {listing(closed)}."
        )
    return claims, notices


def logarithm(given: Quantity, molar: float) -> Quantity:
    """A range stays a range; a normal becomes the log-normal with the same mean and sd."""
    low, high = (log(end * molar) if end > 0 else -inf for end in (given.low, given.high))
    if given.sd:
        variance = log1p((given.sd / given.centre) ** 2)
        return Quantity(low, high, log(given.centre * molar) - variance / 2, sqrt(variance))
    least, most = map(log, DEFAULT_MOLAR)
    if low == -inf:
        low = min(least, high - log(100))
    return Quantity(low, high if high < inf else max(most, low + log(100)))


def _shown(value: Quantity, molar: float) -> str:
    return f"{exp(value.low) / molar:.3g} to {exp(value.high) / molar:.3g}"
