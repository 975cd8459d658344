"""What time courses and steady states share: the choice of rates, their reference, and the record of results."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from enzemble.errors import listing
from enzemble.gp.series import Constraints
from enzemble.gp.smooth import Smoother
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.regulation_analysis.advice import next_measurements
from enzemble.regulation_analysis.coefficients import Ratio, causes, enzymes_of
from enzemble.regulation_analysis.culture import GROWTH, growth_name
from enzemble.regulation_analysis.equations import Terms, net_name
from enzemble.regulation_analysis.levels import Levels
from enzemble.regulation_analysis.observations import ASSUMED_ERROR, ENZYME_KINDS, Observations, Values
from enzemble.regulation_analysis.rates import Sides, Solver, State
from enzemble.regulation_analysis.tables import Tables, interval

ADVISED = 10


@dataclass(frozen=True)
class Options:
    """`net` are the user's net rates. `error` is the relative error of steady values that come with none.

    `against` is the time course with which the others are compared at each time, in place of their reference.
    """

    times: Sequence[float] | None = None
    against: str | None = None
    form: str = "log"
    net: Sequence[Terms] = ()
    density_at: float | None = None
    error: float = ASSUMED_ERROR
    method: str = "auto"
    groups: Sequence[Sequence[str]] = ()
    tie: tuple[str, ...] = ()
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    draws: int = 1000
    seed: int = 0


class Study:
    def __init__(self, model: Model, data: Measurements, options: Options) -> None:
        self.model, self.options, self.seen = model, options, Observations(model, data)
        self.levels = Levels(self.seen, options.error, options.draws, np.random.default_rng(options.seed))
        self.solver, self.tables = Solver(self.seen, options.draws), Tables()
        self.smoother = Smoother(
            self.levels.rng, options.draws, options.method, Constraints(options.tie, options.bounds)
        )
        self.conflicted = 0
        self._notices: dict[str, list[str]] = defaultdict(list)

    def notice(self, condition: str, names: Sequence[str], words: str) -> None:
        if names:
            self._notices[f"{listing(names)}: {words}."].append(condition)

    def notices(self) -> list[str]:
        """Each is given once, with the conditions that it concerns."""
        found = [f"{listing(conditions, 3)}: {words}" for words, conditions in self._notices.items()]
        if names := [name for kind, name in sorted(self.seen.unscaled) if kind not in ENZYME_KINDS]:
            found.append(
                f"{listing(names)}: only relative, so in no balance or rate law. Give the reference's value."
            )
        if names := [name for _, name in self.levels.assumed]:
            found.append(
                f"{listing(names)}: no sd and no replicates, so an error of {100 * self.options.error:g}% is assumed. "
                "Give an sd, or set the option error."
            )
        found += [
            f"{place}: far from the other replicates of {name}, so set aside as an outlier."
            for place, name in self.seen.outliers[:ADVISED]
        ]
        if rest := [name for _, name in self.seen.outliers[ADVISED:]]:
            found.append(f"{len(rest):,} more outliers were set aside, of {listing(rest)}.")
        if self.seen.repeated:
            found.append(
                f"{listing(self.seen.repeated)}: the fluxes meet the balances or their replicates far better than "
                "their errors allow, so count as one estimate."
            )
        if self.seen.unused:
            found.append(f"{listing(self.seen.unused)}: observables enter no balance, so are left out.")
        return found

    def note_conflicts(self, condition: str) -> None:
        words = "these disagree with the other balances and rates beyond their errors. Check units and side reactions"
        self.notice(condition, [name for _, name in self.solver.conflicts], words)
        self.conflicted += bool(self.solver.conflicts)
        self.solver.conflicts.clear()
        if self.solver.guessed_growth and self.model.growth:
            words = "not determined, so the reference's, if given, dilutes the cell. Measure the biomass"
            self.notice(condition, [self.model.growth.id], words)
        self.solver.guessed_growth = False

    def targets(self, condition: str, sides: Sides, known: Values) -> list[Terms]:
        """The rates to report, with advice on those that cannot be."""
        equations = self.solver.equations(sides)
        own = [terms for terms in self.options.net if terms not in equations.determined]
        verdicts = list(zip(own, equations.determines(own), strict=True))
        refused = [net_name(terms) for terms, is_determined in verdicts if not is_determined]
        self.notice(condition, refused, "not determined by these measurements, so left out")
        nets = [terms for terms, is_determined in verdicts if is_determined] or equations.net_rates

        advice = next_measurements(self.solver, equations, known)[:ADVISED]
        for (kind, name), resolved in advice:
            about = {"resolves": len(resolved), "reactions": listing(resolved, 20)}
            self.tables.add("next_measurements", condition=condition, kind=kind, name=name, **about)
        if advice:
            (kind, name), resolved = advice[0]
            open_ = [self.model.reactions[i].id for i in np.flatnonzero(equations.freedom.any(axis=1))]
            subject = kind if kind == name else f"{kind} of {name}"
            fault = "not determined" + " one by one" * (len(open_) > 1)
            fault = fault if equations.determined else "no single rate is determined"
            self.notice(condition, open_, f"{fault}. Measuring the {subject} would give {listing(resolved)}")
        return equations.determined + nets

    def reference(self, condition: str, targets: list[Terms], values: Values, fitted: Sides) -> State:
        """The state before the perturbation. `fitted` rows stand in for what nothing else determines."""
        sides, spare = self.solver.reference_sides(condition, values, fitted)
        rates = self.solver.solve(targets, 1, sides, spare)
        for (kind, name), draws in values.items():
            if kind not in ("flux", "parameter") and (kind, name) not in self.seen.unscaled:
                self.tables.add_draws("reference", draws, condition=condition, kind=kind, name=name)
        for name, draws in zip(rates.names, rates.draws, strict=True):
            if not np.isnan(draws[0, 0]):
                self.tables.add_draws("reference", draws, condition=condition, kind="flux", name=name)

        measured = {name for kind, name in values if kind in ENZYME_KINDS}
        wanted = [
            i for i, terms in enumerate(targets) if measured.intersection(enzymes_of(self.model, terms))
        ]
        if wanted and self.options.form != "instantaneous" and not (fitted and self.options.against):
            given = self.solver.equations(*self.solver.reference_sides(condition, values, {}))
            is_given = given.determines(targets)
            guessed = [net_name(targets[i]) for i in wanted if fitted and not is_given[i]]
            words = "no reference flux, so the rate at time 0 stands in. If it jumps then, give one"
            self.notice(condition, guessed, words)
            lacking = [net_name(targets[i]) for i in wanted if not interval(rates.draws[i])[1, 0] > 0]
            words = (
                "not known to be positive at the reference, so without coefficients. Give reference fluxes"
            )
            self.notice(
                condition,
                lacking,
                words + ", or steady = false for a batch" * (self.model.steady and bool(fitted)),
            )
        return State(values, rates)

    def named_rates(self, state: State) -> dict[str, np.ndarray]:
        """With the growth rate, if the biomass shows one."""
        rates = dict(zip(state.rates.names, state.rates.draws, strict=True))
        if GROWTH in state.values:
            own = self.model.growth.id if self.model.growth else ""
            rates[growth_name(self.model)] = rates.get(own, state.values[GROWTH])
        return rates

    def record(self, condition: str, times: np.ndarray, state: State, ratios: Iterable[Ratio]) -> None:
        for name, draws in self.named_rates(state).items():
            self.tables.add_draws("rates", draws, condition=condition, time=times, reaction=name)
        for ratio in ratios:
            labels = {
                "condition": condition,
                "time": times,
                "reaction": ratio.reaction,
                "enzyme": ratio.enzyme,
            }
            for name, summary in ratio.summaries():
                self.tables.add_ratio("regulation", summary, **labels, coefficient=name)

    def record_changes(self, condition: str, times: np.ndarray, before: Values, after: Values) -> None:
        """The two parts of an enzyme's log change, which are known even where no coefficient is."""
        for enzyme in (name for kind, name in after if kind == "active_enzyme"):
            parts = dict(causes(enzyme, before, after, "log"))
            for (name, *_), change in parts.items() if len(parts) > 1 else ():
                draws = np.broadcast_to(
                    np.where(change.positive[:, None], change.draws, np.nan), (len(times), self.options.draws)
                )
                self.tables.add_draws(
                    "changes", draws, condition=condition, time=times, enzyme=enzyme, part=name
                )

    def record_densities(self, condition: str, time: float, ratios: Iterable[Ratio]) -> None:
        for ratio in ratios:
            labels = {
                "condition": condition,
                "time": time,
                "reaction": ratio.reaction,
                "enzyme": ratio.enzyme,
            }
            for name, values, density in ratio.densities():
                self.tables.add(
                    "density", len(values), **labels, coefficient=name, value=values, density=density
                )
