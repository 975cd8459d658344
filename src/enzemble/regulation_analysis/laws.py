"""Known rate laws, evaluated in draws of the concentrations, enzymes and named parameters."""

import numpy as np

from enzemble.errors import InputError
from enzemble.model.declarations import BIOMASS, FEED, Parameter
from enzemble.model.genes import genes_of, parse_rule
from enzemble.model.model import Model
from enzemble.regulation_analysis.culture import CELLS, usual_feed
from enzemble.regulation_analysis.observations import Values


class KnownLaws:
    """`needs` lists, for each reaction with a `rate`, the metabolites that it rests on."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.needs = {
            r.id: [name for name in model.reads(r.rate) if name in model.metabolite_index]
            for r in model.reactions
            if r.rate is not None
        }

    def rates(
        self, values: Values, folds: dict[str, np.ndarray | float], time: np.ndarray | None
    ) -> dict[str, np.ndarray]:
        """Those that `values` determine, each times its enzyme's fold. `time` is None at a steady state."""
        model, known = self.model, dict[str, np.ndarray | None]()

        def formula(text: str) -> np.ndarray | None:
            parsed = model.formula(text)
            parts = {name: found for name in parsed.names if (found := value(name)) is not None}
            if len(parts) < len(parsed.names) or (parsed.reads_time and time is None):
                return None
            return np.asarray(parsed.evaluate(parts, None if time is None else time[:, None]))

        def law(name: str) -> np.ndarray | None:
            reaction = model.reactions[model.reaction_index[name]]
            genes = set(genes_of(parse_rule(reaction.genes))) - {reaction.enzyme} if reaction.genes else ()
            # What share of the enzyme a gene makes is for a fit to learn.
            if reaction.rate is None or any(("enzyme", gene) in values for gene in genes):
                return None
            rate = formula(reaction.rate)
            return None if rate is None else rate * folds[name]

        def value(name: str) -> np.ndarray | None:
            if name not in known:
                known[name] = look_up(name)
            return known[name]

        def look_up(name: str) -> np.ndarray | None:
            if name in model.metabolite_index:
                amount = values.get(("concentration", name))
                least = -np.inf if model.metabolites[model.metabolite_index[name]].signed else 1e-30
                return None if amount is None else np.maximum(amount, least, dtype=float)
            if name in model.parameter_names:
                return values["parameter", name].astype(float)
            if name == BIOMASS and model.medium:
                return values.get(CELLS)
            if name not in model.reaction_index or name in dict(model.formulas):
                return formula(model.definitions[name])
            return law(name) if name in self.needs else values.get(("flux", name))

        with np.errstate(all="ignore"):
            found = {
                name: np.array(rate, np.float32, ndmin=2)
                for name in self.needs
                if (rate := law(name)) is not None
            }
        for name, rate in found.items():
            if not np.isfinite(rate).all():
                fault = "is infinite or undefined at concentrations that the data allow"
                raise InputError.at(model.place(f"reactions.{name}.rate"), fault, "Correct it, or remove it")
        return found


def parameter_draws(model: Model, draws: int, rng: np.random.Generator) -> Values:
    """One row of draws for each parameter, as it is in a condition that does not set it."""
    found = {item.id: _prior_draws(item, draws, rng) for item in model.parameters}
    for name in model.culture_names[1:]:
        fed = name.removeprefix(FEED)
        found[name] = np.full(draws, usual_feed(model, fed) if fed in model.medium else 0.0)
    return {("parameter", name): values[None] for name, values in found.items()}


def _prior_draws(parameter: Parameter, draws: int, rng: np.random.Generator) -> np.ndarray:
    """By inversion of the distribution function, between the ends of the range."""
    given, is_log = parameter.value, parameter.is_logarithmic
    if given.is_exact:
        return np.full(draws, given.centre)
    ends = np.array([given.low, given.high])
    with np.errstate(divide="ignore"):
        ends = np.log(np.maximum(ends, 0)) if is_log else ends
    shares = rng.permutation(np.arange(0.5, draws) / draws)
    if given.sd:
        from scipy.stats import laplace, norm

        sd = np.sqrt(np.log1p((given.sd / given.centre) ** 2)) if is_log else given.sd
        centre = np.log(given.centre) - sd**2 / 2 if is_log else given.centre
        prior = laplace(centre, sd / np.sqrt(2)) if parameter.distribution == "laplace" else norm(centre, sd)
        values = prior.ppf(np.interp(shares, [0, 1], prior.cdf(ends)))
    else:
        values = np.interp(shares, [0, 1], ends)
    return np.exp(values) if is_log else values
