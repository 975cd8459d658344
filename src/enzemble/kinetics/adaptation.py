"""How the enzymes of a cell or a batch differ from those of the reference, where nobody set them.

An enzyme's level is multiplied by exp(common·z₀ + size·t + β·ln growth). The standard normal z₀ and the heavy-tailed t
are drawn anew for each condition. β belongs to the enzyme, and is its growth law (Scott et al. 2010, Science 330:1099).

A cell at a steady state has also had time to defend its metabolites. With d = κ·ln(Π substrates / Π products), all over
the reference's, a rate v becomes

    v·√(1 + d²) + d·√(v² + s²)  =  s·sinh(asinh(v/s) + asinh(d)),

where s is a typical flux. So a large flux changes by a factor, and a small or dormant one by an amount. With κ = 0 this
is the kinetic model; as κ grows it tends to the least change of fluxes that balances, which is MOMA (Segrè et al. 2002,
PNAS 99:15112). Against its direction a reaction has only a share of s, which stands for the bypasses that a model
omits, such as PEP synthetase. An enzyme whose level is given can still be regulated in ways that the model lacks, so it
keeps a learned share of κ, and s falls with its level.

A starting amount that is given without an error is nominal. It is multiplied by exp(size·z), where half of the variance
of z is that of a stock which all batches share.

Every size is multiplied by one `extent`. It is 1 in most of the prior, because cells do adapt and a few strains can
seldom show it. But it is under 0.001 in a three-hundredth, so that data which rule adaptation out get none.
"""

from collections.abc import Callable, Mapping

from enzemble.kinetics.parameters import Parameters
from enzemble.kinetics.prior import Normal
from enzemble.kinetics.reference import Reference
from enzemble.kinetics.state import DRIFT, GIVEN, STARTING, Slot, State
from enzemble.lanes.graph import Value, dot, exp, log, maximum, minimum, product, sqrt, where_positive
from enzemble.model.model import Model, Reaction

# The growth rate over the reference's. As a variable, it keeps the Jacobian sparse.
GROWTH_SIGNAL = "<growth>"
EXTENT = "adaptation extent"
STANDSTILL = 0.3  # added to that signal, because a cell that stops growing keeps its enzymes
WHOLE, FADING = -1.2, 3.0  # the normal below which the extent falls from 1, and how fast
ONSET = 0.2  # the drive at which a reaction has half of s. A sharper onset makes Newton's method cycle
HEAVY_TAIL = 8.0  # z·exp(z²/8) is near the quantile of Student's t with 3 degrees of freedom
MOST_CHANGE = 5.0  # in the logarithm, since a cell has only so much protein


def adapts(model: Model, reaction: Reaction) -> bool:
    return reaction.rate is None and (reaction.law.is_approximate or reaction is model.growth)


class Adaptation:
    """`sizes` are by what they mean, and `enzymes` are those that can change."""

    def __init__(self, reference: Reference, parameters: Parameters) -> None:
        self.reference, model, prior = reference, reference.model, parameters.prior
        reactions = [reaction for reaction in model.reactions if adapts(model, reaction)]
        self.enzymes = list(dict.fromkeys(reaction.enzyme for reaction in reactions))
        self.extent = extent = exp(-FADING * maximum(WHOLE - parameters.normal(EXTENT), 0.0) ** 2)

        def drawn(name: str, value: Callable[[Value], Value]) -> Value:
            return parameters.physical(label := f"adaptation {name}", value(parameters.normal(label)))

        def size(name: str, law: Normal, scale: Value = extent) -> Value:
            return drawn(name, lambda z: scale * law[0] * exp(law[1] * z))

        self.single = size("of single enzymes", prior.single_change)
        self.common = size("of all enzymes", prior.common_change)
        self.given = size("of given levels", prior.given_change)
        self.starting = size("of starting amounts", prior.starting_change)
        self.homeostasis = size("homeostasis", prior.homeostasis)
        mean, sd = prior.given_homeostasis
        self._given_share = drawn("homeostasis of given levels", lambda z: 1 / (1 + exp(-mean - sd * z)))
        self._bypass = size("bypass", prior.bypass, 1.0)
        self._gains = {
            r.id: size(f"homeostasis of {r.id}", (1.0, prior.homeostasis_spread), self.homeostasis)
            for r in reactions
            if r is not model.growth
            and not any(name in reference.level for name, _ in r.substrates + r.products)
        }
        self.sizes = {
            "adaptation of single enzymes, in log level": self.single,
            "adaptation of all enzymes together, in log level": self.common,
            "error of the given enzyme levels, in log level": self.given,
            "error of the given starting amounts, in log level": self.starting,
            "strength of homeostasis": self.homeostasis,
            "share of that strength in enzymes whose level is given": self._given_share,
        }
        self._exponents: dict[str, Value] = {}
        if model.growth and reference.direction[model.growth.id]:
            shared = drawn("with growth", lambda z: extent * (prior.growth_law[0] + prior.growth_law[1] * z))
            self.sizes["exponent by which enzymes follow growth"] = shared
            self._exponents = {
                name: drawn(f"with growth of {name}", lambda z: shared + extent * prior.growth_law_spread * z)
                for name in self.enzymes
                if name != model.growth.enzyme
            }
        self._scale = parameters.physical("adaptation typical flux", reference.typical_flux)

    @property
    def follows_growth(self) -> bool:
        return bool(self._exponents)

    def start_factor(self, name: str, inputs: Mapping[Slot, Value]) -> Value:
        """A metabolite's true starting amount over the nominal one."""
        return exp(self.starting * inputs[slot]) if (slot := Slot(STARTING, name, False)) in inputs else 1.0

    def adapted(self, state: State, reaction: Reaction, rate: Value, level: Value) -> Value:
        """In place of the `rate` at the `level` of enzyme that the condition sets, or else at the reference's."""
        if not adapts(self.reference.model, reaction):
            return rate
        enzyme, inputs = reaction.enzyme, state.inputs
        is_given, z = inputs.get(Slot(GIVEN, enzyme, False), 0.0), inputs.get(Slot(DRIFT, enzyme, False), 0.0)
        alone, together = (
            z * exp(z * z * (1 / HEAVY_TAIL)),
            self.common * inputs.get(Slot(DRIFT, "", False), 0.0),
        )
        change = self.single * alone + together
        if state.has_settled:
            if enzyme in self._exponents:
                change += self._exponents[enzyme] * log(
                    (state[GROWTH_SIGNAL] + STANDSTILL) / (1 + STANDSTILL)
                )
            if reaction.id in self._gains and reaction.native:
                # So that a deletion has exactly no flux.
                share = where_positive(level, self._given_share, 0.0)
                gain = self._gains[reaction.id] * where_positive(is_given, share, 1.0)
                rate = self._defended(
                    state, reaction, rate, gain, where_positive(is_given, minimum(level, 1.0), 1.0)
                )
        change = where_positive(is_given, self.given * alone, change)
        return rate * exp(change / sqrt(1 + (change * (1 / MOST_CHANGE)) ** 2))

    def _defended(self, state: State, reaction: Reaction, rate: Value, gain: Value, level: Value) -> Value:
        reference, balanced = self.reference, self.reference.model.balanced
        is_backward = (reference.direction[reaction.id] or -reference.typical_gibbs[reaction.id]) < 0
        used, made = (reaction.substrates, reaction.products)[:: -1 if is_backward else 1]
        orders = [
            (name, sign * n) for sign, side in ((1, used), (-1, made)) for name, n in side if name in balanced
        ]
        drive = gain * dot((n for _, n in orders), (log(state[name]) for name, _ in orders))

        def supply(side: tuple[tuple[str, float], ...]) -> Value:
            """No enzyme makes up for a substrate that the medium lacks."""
            return product(2 * state[name] / (1 + state[name]) for name, _ in side if name not in balanced)

        bypass = 0.0 if reference.lacks_enzyme(reaction) else self._bypass * supply(made)
        onset = 1 - ONSET / (maximum(drive, 0.0) + ONSET)
        scale = level * self._scale * supply(used) * (bypass + onset * (1 - bypass))
        push = drive * sqrt(rate * rate + scale * scale + 1e-300)
        return rate * sqrt(1 + drive * drive) + (-push if is_backward else push)
