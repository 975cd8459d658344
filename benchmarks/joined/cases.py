"""Published pathways on libroadrunner: noisy experiments, and what truly makes each rate change."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from benchmarks.truths.pathways import load_truth
from benchmarks.truths.simulator import Simulator, add_levels, edited

import enzemble
from enzemble.formats.model_file import model_from_text
from enzemble.model.model import Model

NOISE, POINTS, FINE = 0.05, 15, 600
FEEDBACK = Path(enzemble.__file__).parent / "examples/feedback/model.toml"
AXES = ["time", "metabolite", "reaction"]
COLUMNS = ["condition", "time", "kind", "name", "value", "sd"]


@dataclass(frozen=True, eq=False)
class Case:
    """`steps` map each condition to its input: kind, name and value. `enzymes` are species of the truth, and are
    measured. `removable` maps reactions to the key of the model file that holds an influential effector."""

    model: Model
    simulator: Simulator
    steps: Mapping[str, tuple[str, str, float]]
    span: float
    removable: Mapping[str, str]
    enzymes: tuple[str, ...] = ()
    symbols: Mapping[str, str] = field(
        default_factory=dict
    )  # of inputs that are neither a species nor a level

    @property
    def times(self):
        return np.r_[0, np.geomspace(self.span / 100, self.span, POINTS - 1)].round(4)

    def without(self, reaction):
        return enzemble.change_model(self.model, reactions={reaction: {self.removable[reaction]: []}})

    @cached_property
    def reactions(self):
        return [r for r in self.model.reactions if not r.is_fixed and r.id in self._ids]

    @cached_property
    def _ids(self):
        return self.simulator.runner.model.getReactionIds()

    @cached_property
    def _laws(self):
        """The truth without rules for species, so that each can be moved alone."""

        def unruled(model):
            for species in model.getListOfSpecies():
                model.removeRule(species.getId())

        return replace(self.simulator, sbml=edited(self.simulator.sbml, unruled), _clamped={}).runner

    @cached_property
    def _causes(self):
        model = self._laws.model
        species = [*model.getFloatingSpeciesIds(), *model.getBoundarySpeciesIds()]
        return {f"[{name}]": name for name in species} | {f"e_{r.id}": r.enzyme for r in self.reactions}

    def states(self, condition, times):
        """The values of `_causes`, then of the rates: at the reference, and then at `times`."""
        simulator, (kind, name, value) = self.simulator, self.steps[condition]
        symbols = [*self._causes, *(reaction.id for reaction in self.reactions)]
        simulator.start(simulator.reference)
        found = [[simulator.runner[symbol] for symbol in symbols]]
        symbol = self.symbols.get(name, f"[{name}]" if kind in ("concentration", "initial") else f"e_{name}")
        is_fold = kind == "flux" and name not in self.symbols
        simulator.change({symbol: value / simulator.runner[name] if is_fold else value})
        for duration in np.diff(times, prepend=0):
            if duration:
                simulator.advance(duration)
            found.append([simulator.runner[symbol] for symbol in symbols])
        return pd.DataFrame(found, columns=symbols)

    def experiment(self, seed, fluxes=False):
        """Every balanced concentration, the `enzymes` and perhaps all `fluxes`, with proportional noise."""
        rng, rows = np.random.default_rng(seed), []
        measured = [("concentration", name, f"[{name}]") for name in self.model.balanced]
        measured += [("enzyme", name, f"[{name}]") for name in self.enzymes]
        measured += [("flux", r.id, r.id) for r in self.reactions if fluxes]
        for condition, step in self.steps.items():
            states = self.states(condition, self.times)
            rows.append((condition, np.nan, *step, np.nan))
            for kind, name, symbol in measured:
                true = states[symbol].to_numpy()[1:]
                noisy = true * (1 + NOISE * rng.standard_normal(POINTS))
                rows += [
                    (condition, t, kind, name, *pair)
                    for t, *pair in zip(self.times, noisy, NOISE * abs(true), strict=True)
                ]
        rows += [("reference", np.nan, "enzyme", name, states[f"[{name}]"][0], 0.0) for name in self.enzymes]
        return pd.DataFrame(rows, columns=COLUMNS)

    @cached_property
    def contributions(self):
        """`condition, time, reaction, metabolite`, the true `part` and the `whole` change in ln rate.

        Each step of a fine grid is taken by one cause at a time, with the others half way. Only one jumps.
        """
        fine = np.union1d(self.times, self.span * np.geomspace(1e-6, 1, FINE))
        names, tables = [reaction.id for reaction in self.reactions], []
        keys = pd.MultiIndex.from_product([self.times[1:], self._causes.values(), names], names=AXES)
        for condition in self.steps:
            states, at = self.states(condition, fine), np.searchsorted(fine, self.times[1:])
            parts = self._parts(states[list(self._causes)], names)[at]
            folds = (states[names] / states[names].iloc[0]).iloc[1:]
            whole = np.log(folds.where(folds.cummin() > 0)).to_numpy()[at, None].repeat(len(self._causes), 1)
            rows = pd.DataFrame({"part": parts.ravel(), "whole": whole.ravel()}, keys)
            rows = rows.dropna().groupby(AXES).agg({"part": "sum", "whole": "first"})
            tables.append(rows.reset_index().assign(condition=condition))
        return pd.concat(tables, ignore_index=True)

    def _parts(self, causes, names):
        """`[time, cause, reaction]` after each step."""
        runner, symbols, x = self._laws, list(causes), causes.to_numpy()
        columns = [self._ids.index(name) for name in names]
        steps = np.zeros((len(x) - 1, len(symbols), len(names)))
        for step, old, new in zip(steps, x, x[1:], strict=False):
            middle = (old + new) / 2
            for symbol, value in zip(symbols, middle, strict=True):
                runner[symbol] = value
            for k in np.flatnonzero(old != new):
                rates = []
                for value in (old[k], new[k], middle[k]):
                    runner[symbols[k]] = value
                    rates.append(runner.model.getReactionRates()[columns])
                with np.errstate(all="ignore"):
                    step[k] = np.log(rates[1] / rates[0])
        return np.cumsum(steps, axis=0)


def _published(data, name, horizon, **before):
    def at_rest(model):
        for symbol, value in before.items():
            if species := model.getSpecies(symbol):
                species.setInitialConcentration(value)
            else:
                model.getParameter(symbol).setValue(value)

    return Simulator(
        edited((data / "regulation" / name / "model.xml").read_text(), at_rest, add_levels), horizon
    )


def unbranched(data):
    steps = {"more substrate": ("concentration", "S", 1.0), "less demand": ("enzyme", "v4", 0.4)}
    simulator = _published(data, "unbranched", 200.0, S=0.1)
    return Case(enzemble.read_model(FEEDBACK), simulator, steps, 15.0, {"v1": "inhibitors"}, ("e",))


def leucine(data):
    model = model_from_text(Path(__file__).with_name("leucine.toml").read_text(), "leucine.toml")
    steps = {f"feed {feed}": ("flux", "I1_feed", feed) for feed in (0.1, 0.2, 0.3)}
    simulator = _published(data, "leucine", 1e4, phi_ext=0.0)
    return Case(model, simulator, steps, 400.0, {"v1": "inhibitors"}, ("E1", "E2"), {"I1_feed": "phi_ext"})


def methionine(data):
    truth = load_truth("methionine", data)
    steps = {
        "vINFLUX x1.5": ("flux", "vINFLUX", 1.5 * truth.reference["vINFLUX"]),
        "vCBS x0.5": ("enzyme", "vCBS", 0.5),
        "vMTHFR x0.2": ("enzyme", "vMTHFR", 0.2),
    }
    removable = {"vGNMT": "inhibitors", "vMTHFR": "inhibitors", "vCBS": "activators"}
    return Case(truth.model, truth.simulator, steps, 3.0, removable)


def teusink(data):
    """Yeast glycolysis, with a pulse of glucose inside the cell."""
    truth = load_truth("teusink", data)
    return Case(
        truth.model, truth.simulator, {"pulse": ("initial", "GLCi", 5.0)}, 1.0, {"vPFK": "activators"}
    )


CASES = {case.__name__: case for case in (unbranched, leucine, methionine, teusink)}
