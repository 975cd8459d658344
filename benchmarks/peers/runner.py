"""An ensemble's draws on libroadrunner: one compiled model, which takes each draw's constants."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import libsbml
import numpy as np
import pandas as pd
import roadrunner

from enzemble.analysis.ensemble import Ensemble
from enzemble.analysis.sbml_export import SbmlWriter
from enzemble.lanes.program import Program
from enzemble.simulate.conditions import Condition
from enzemble.thermo.pools import conserved_pools

roadrunner.Logger.setLevel(roadrunner.Logger.LOG_FATAL)  # a failed solve is a result here

SETTLED = 1e-6  # relative change over the last tenfold of time
DECADES = 10  # of the slowest turnover, after which a run that still moves has no steady state
SCARCE = 1e-6  # of the reference: differences between smaller concentrations do not count


class Draws:
    """An ensemble as one SBML document, and for each draw a value for each of its `symbols`."""

    def __init__(self, ensemble: Ensemble) -> None:
        kinetics = ensemble.kinetics
        self.model, self.writer = kinetics.model, SbmlWriter(kinetics)
        self.sbml = next(self.writer.texts(ensemble.values[:, :1]))
        fills, results = zip(*self.writer._blanks, strict=True)
        self.symbols = [_symbol(fill.__self__) for fill in fills]
        self.balanced = [f"[{self.writer.species[name]}]" for name in self.model.balanced]
        self.program = Program(results, kinetics.parameters.nodes)
        self.numbers = pd.DataFrame(self.program(ensemble.values), self.symbols)
        self.fluxes = ensemble.reference()["flux"]

    def changes(self, conditions: Sequence[Condition], draw: int) -> Iterator[dict[str, float]]:
        """For each condition, the value of every symbol that any of them sets."""
        usual = {slot._replace(relative=True): 1.0 for own in conditions for slot, *_ in own.settings}
        for condition in conditions:
            settings: dict[str, float] = {}
            for (kind, name, relative), mean, *_ in [*usual.items(), *condition.settings]:
                if kind == "concentration":
                    symbol = f"[{self.writer.species[name]}]"
                    settings[symbol] = mean * (self.numbers.loc[symbol, draw] if relative else 1.0)
                else:
                    settings[self.writer.enzymes[name]] = mean / (
                        1.0 if relative else self.fluxes.loc[name, draw]
                    )
            yield settings


class Runner:
    """A state is the balanced concentrations over the reference's."""

    def __init__(self, draws: Draws, reduced: bool = False) -> None:
        self.draws, self.stoichiometry = draws, draws.model.balances(draws.model.balanced)
        self.runner = roadrunner.RoadRunner(draws.sbml)
        if reduced and len(conserved_pools(self.stoichiometry)):
            self.runner.conservedMoietyAnalysis = True  # steadyState needs a regular Jacobian
        self.runner.integrator.relative_tolerance = 1e-9
        self.runner.integrator.maximum_num_steps = 20_000

    def load(self, draw: int) -> None:
        numbers = self.draws.numbers[draw]
        self.draw, self.reference = draw, numbers[self.draws.balanced].to_numpy()
        self.change(numbers.to_dict())

    def change(self, settings: dict[str, float]) -> None:
        for symbol, value in settings.items():
            self.runner.model[symbol] = value

    def start(self, settings: dict[str, float]) -> None:
        for _ in range(2):  # a pool's total is right only once all its members are
            self.change(dict(zip(self.draws.balanced, self.reference, strict=True)) | settings)

    def state(self) -> np.ndarray:
        return self.runner.model.getFloatingSpeciesConcentrations()[self._order] / self.reference

    def solve(self) -> bool:
        try:
            self.runner.steadyState()
        except RuntimeError:
            return False
        return True

    def long_run(self) -> tuple[str, np.ndarray]:
        """How the dynamics end, and where."""
        throughput = np.abs(self.stoichiometry) @ self.draws.fluxes[self.draw].abs().to_numpy()
        turnover = np.max(self.reference / (throughput + 1e-3 * np.median(throughput)))
        self.runner.integrator.absolute_tolerance = list(1e-6 * SCARCE * self.reference)
        x = self.state()
        for decade in range(DECADES):
            try:
                self.runner.simulate(0, turnover * 10 ** (decade + 1), 2, ["time"])
            except RuntimeError as error:
                if (self.state() < SCARCE).any():
                    return "runs dry", x
                return "oscillates" if "TOO_MUCH_WORK" in str(error) else "fails", x
            before, x = x, self.state()
            if x.min() < -SCARCE:
                return "runs dry", x
            if np.allclose(x, before, rtol=SETTLED, atol=SETTLED * SCARCE):
                # An implicit integrator with long steps also comes to rest on an unstable state.
                return "settles" if self._growth() < 1e-4 / turnover else "is unstable", x
        return "keeps moving", x

    def _growth(self) -> float:
        model, columns = self.runner.model, []
        state = model.getFloatingSpeciesConcentrations()
        for nudge in np.diag(1e-5 * np.abs(state) + 1e-12 * self.reference):
            rates = []
            for moved in (state + nudge, state - nudge):
                model.setFloatingSpeciesConcentrations(moved)
                rates.append(model.getReactionRates())
            columns.append(self.stoichiometry @ (rates[0] - rates[1]) / (2 * nudge.max()))
        # On the reactions' range, so that conserved pools add no zero modes.
        basis = np.linalg.svd(self.stoichiometry)[0][:, : np.linalg.matrix_rank(self.stoichiometry)]
        return np.linalg.eigvals(basis.T @ np.transpose(columns) @ basis).real.max()

    @cached_property
    def _order(self) -> list[int]:
        ids = self.runner.model.getFloatingSpeciesIds()
        return [ids.index(symbol[1:-1]) for symbol in self.draws.balanced]


def _symbol(item: libsbml.SBase) -> str:
    return f"[{item.getId()}]" if isinstance(item, libsbml.Species) else item.getId()
