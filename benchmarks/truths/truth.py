"""A true pathway that answers in Enzemble's long tables: `condition, time, kind, name, value`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from enzemble.formats.model_file import model_from_text
from enzemble.model.model import Model

from .simulator import Simulator, Variable

Change = tuple[str, float]  # an enzyme, fixed flux or unbalanced metabolite, and its fold

CONDITIONS = 12
FOLDS = ((1.5, 0.5), (0.7, 1.3))  # for training and validation, taken in turn
RELATIVE_SD = 0.05
FLOOR_SHARE = 0.002 / 0.3556748  # the sd's floor over the median flux, as in the methionine cycle


@dataclass(frozen=True, eq=False)
class Truth:
    """`model_text` is what a modeller would write; `simulator` is what the pathway really does.

    `fluxes` are the measurable ones, `concentrations` those that the truth has, and `reference` the values of
    both. `boundary` names the inputs that an experimenter would change first. `published` replaces the rule
    that chooses conditions.
    """

    name: str
    model_text: str
    simulator: Simulator
    fluxes: Mapping[str, Variable]
    concentrations: Mapping[str, Variable]
    reference: Mapping[str, float]
    boundary: tuple[str, ...] = ()
    published: tuple[tuple[str, float, float], ...] = ()

    @cached_property
    def model(self) -> Model:
        return model_from_text(self.model_text, f"{self.name}.toml")

    @cached_property
    def outputs(self) -> dict[tuple[str, str], Variable]:
        """What a condition produces, by kind and name: free fluxes, then balanced concentrations."""
        fluxes = {("flux", name): flux for name, flux in self.fluxes.items() if name not in self._fixed}
        return fluxes | {("concentration", name): self.concentrations[name] for name in self.model.balanced}

    @cached_property
    def floor(self) -> float:
        """The sd of a measured flux that is zero."""
        return float(f"{FLOOR_SHARE * np.median([abs(self.reference[name]) for name in self.fluxes]):.3g}")

    def conditions(self, changes: Mapping[str, Sequence[Change]]) -> pd.DataFrame:
        """A table of inputs, from folds such as `{"more CBS": [("vCBS", 1.5)]}`."""
        rows = []
        for condition, own in changes.items():
            for name, fold in own:
                kind = "concentration" if name in self.concentrations else "enzyme"
                kind = "flux" if name in self._fixed else kind
                rows.append((condition, kind, name, fold * (1 if kind == "enzyme" else self.reference[name])))
        return pd.DataFrame(rows, columns=["condition", "kind", "name", "value"])

    def steady(self, conditions: pd.DataFrame) -> pd.DataFrame:
        """The stable steady state that each condition reaches from the reference; NaN where there is none.

        Rows that are not inputs are ignored.
        """
        rows = []
        for condition, inputs in conditions.groupby("condition", sort=False):
            simulator = self._started(inputs)
            simulator.change(self._settings(inputs))
            values = simulator.read(self.outputs.values()) if simulator.settle() else None
            rows += [(condition, *row) for row in self._labelled(values)]
        return pd.DataFrame(rows, columns=["condition", "kind", "name", "value"])

    def course(self, conditions: pd.DataFrame, times: Sequence[float]) -> pd.DataFrame:
        """Time courses from the reference. An input acts from its `time`, or 0, until its next row."""
        rows = []
        for condition, inputs in conditions.groupby("condition", sort=False):
            onset = inputs["time"].fillna(0.0) if "time" in inputs else pd.Series(0.0, inputs.index)
            simulator, now = self._started(inputs), 0.0
            for time in sorted({0.0, *times, *onset[onset <= max(times)]}):
                if time > now:
                    simulator.advance(time - now)
                simulator.change(self._settings(inputs[onset == time]))
                now = time
                if time in times:
                    values = simulator.read(self.outputs.values())
                    rows += [(condition, time, *row) for row in self._labelled(values)]
        return pd.DataFrame(rows, columns=["condition", "time", "kind", "name", "value"])

    @cached_property
    def control(self) -> pd.DataFrame:
        """`kind, name, enzyme, coefficient`: d ln(output) / d ln(enzyme), by central differences."""
        step, coefficients = 1e-3, {}
        for enzyme in self.fluxes:
            both = {str(sign): [(enzyme, np.exp(sign * step))] for sign in (1, -1)}
            up, down = self.steady(self.conditions(both))["value"].to_numpy().reshape(2, -1)
            coefficients[enzyme] = np.log(up / down) / (2 * step)
        index = pd.MultiIndex.from_tuples(self.outputs, names=["kind", "name"])
        table = pd.DataFrame(coefficients, index).rename_axis(columns="enzyme")
        return table.stack().rename("coefficient").reset_index()

    @cached_property
    def experiments(self) -> tuple[tuple[str, float, float], ...]:
        """What each experiment changes, with its fold for training and the opposite one for validation.

        The boundary comes first, then the enzymes in the order of how much flux they move. While either
        fold has no stable steady state, the change is halved, twice at most, and then passed over.
        """
        if self.published:
            return self.published
        control = self.control.query("kind == 'flux'")
        moved = (control["coefficient"] * control["name"].map(self.reference)) ** 2
        ranked = moved.groupby(control["enzyme"]).sum().sort_values(ascending=False).index
        chosen: list[tuple[str, float, float]] = []
        for name in dict.fromkeys([*self.boundary, *ranked]):
            for share in (1, 0.5, 0.25) if len(chosen) < CONDITIONS else ():
                first, second = (1 + share * (fold - 1) for fold in FOLDS[len(chosen) % len(FOLDS)])
                trial = self.conditions({"first": [(name, first)], "second": [(name, second)]})
                if self.steady(trial)["value"].notna().all():
                    chosen.append((name, first, second))
                    break
        return tuple(chosen)

    @property
    def training_conditions(self) -> pd.DataFrame:
        return self.conditions({f"train{i:02}": [(e[0], e[1])] for i, e in enumerate(self.experiments, 1)})

    @property
    def validation_conditions(self) -> pd.DataFrame:
        return self.conditions({f"valid{i:02}": [(e[0], e[2])] for i, e in enumerate(self.experiments, 1)})

    def measured(self, conditions: pd.DataFrame, kinds: Sequence[str] = ("flux",)) -> pd.DataFrame:
        """Data to fit: the inputs, and the true steady `kinds` with their sd. No noise is added."""
        outputs = self.steady(conditions)
        outputs["sd"] = RELATIVE_SD * outputs["value"].abs() + self.floor * (outputs["kind"] == "flux")
        table = pd.concat([conditions, outputs[outputs["kind"].isin(kinds)]])
        return table.sort_values("condition", kind="stable", ignore_index=True)

    @cached_property
    def _fixed(self) -> set[str]:
        return {reaction.id for reaction in self.model.reactions if reaction.is_fixed}

    def _started(self, inputs: pd.DataFrame) -> Simulator:
        clamped = inputs["name"][inputs["kind"] == "clamp"]
        simulator = self.simulator.holding(frozenset(self.concentrations[n].symbol[1:-1] for n in clamped))
        simulator.start(self.simulator.reference)
        return simulator

    def _settings(self, inputs: pd.DataFrame) -> dict[str, float]:
        settings = {}
        for kind, name, value in inputs[["kind", "name", "value"]].itertuples(index=False):
            if kind == "enzyme":
                settings[f"e_{name}"] = value
            elif kind == "flux" and name in self._fixed:
                settings[f"e_{name}"] = value / self.reference[name]
            elif kind in ("initial", "clamp") or (
                kind == "concentration" and name not in self.model.balanced
            ):
                settings[self.concentrations[name].symbol] = value / self.concentrations[name].scale
            elif kind not in ("flux", "concentration"):
                raise ValueError(f"the truths take no input of the kind {kind!r}")
        return settings

    def _labelled(self, values: np.ndarray | None) -> Iterator[tuple[str, str, float]]:
        for i, (kind, name) in enumerate(self.outputs):
            yield kind, name, np.nan if values is None else values[i]
