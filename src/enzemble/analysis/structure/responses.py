"""How the readings respond to each enzyme's activity, moment by moment.

To first order, a change f(x) in an enzyme's log rate moves a reading by

    Σ_k  R[k, reading, enzyme] · f(x at moment k of the reading's experiment)

So one set of responses R serves for every metabolite x that might be the cause. A steady state has one moment.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from enzemble.kinetics.state import ACTIVITY, Slot
from enzemble.model.model import Reaction
from enzemble.posterior.likelihood import Likelihood
from enzemble.simulate.conditions import Experiment, Setting
from enzemble.simulate.simulator import Simulator

NUDGE = 1e-3
MOST_MOMENTS = 12  # of a time course, each of which takes a simulation


class Responses:
    """Methods take the likelihood's arguments.

    The moments of all experiments are numbered together, and `moments[k, reading]` is the k-th of a reading's own.
    """

    def __init__(
        self, likelihood: Likelihood, sites: Sequence[Sequence[Reaction]], metabolites: Sequence[str]
    ) -> None:
        self.likelihood, readings = likelihood, likelihood.readings
        self._site_of = {r.id: i for i, site in enumerate(sites) for r in site}
        self._width = len(readings.outputs)
        chosen = [_chosen(own.times) for own in readings.experiments]
        onsets = [_onsets(own.times[rows]) for own, rows in zip(readings.experiments, chosen, strict=True)]
        experiments = list(map(self._with_activities, readings.experiments, onsets))
        outputs = [*readings.outputs, *(Slot("concentration", name, True) for name in metabolites)]
        self._simulator = Simulator(likelihood.simulator.kinetics, experiments, outputs, likelihood.method)

        # `[label, k, site]`: the normals that raise a site's activity around the k-th moment of every experiment
        row, counts = (
            {label: i for i, label in enumerate(self._simulator.labels)},
            np.array([*map(len, chosen)]),
        )
        self._raised = np.zeros((len(row), counts.max(), len(sites)), bool)
        for (condition, _), times in zip(experiments, onsets, strict=True):
            for own in (own for own in condition.settings if own.slot.kind == ACTIVITY):
                (label,) = condition.labels(own)
                self._raised[row[label], times.index(own.time), self._site_of[own.slot.name]] = True
        self._own = [likelihood.labels.index(label) for label in row if label in likelihood.labels]
        self._is_own = np.isin(list(row), likelihood.labels)

        firsts = np.array(self._simulator.firsts)
        self._rows = np.concatenate([first + rows for first, rows in zip(firsts, chosen, strict=True)])
        experiment = firsts.searchsorted(abs(readings.design).argmax(axis=1) // self._width, "right") - 1
        within = np.minimum(np.arange(counts.max())[:, None], counts[experiment] - 1)
        self.moments = (counts.cumsum() - counts)[experiment] + within

    def slopes(self, values: np.ndarray, own: np.ndarray) -> np.ndarray:
        """R at one draw."""
        values, own = (part.repeat(1 + self._raised.shape[2], axis=1) for part in (values, own))
        predicted = np.array(
            [
                self.likelihood.read(self._outputs(values, own, raised)[:, : self._width], own)
                for raised in np.pad(self._raised, ((0, 0), (0, 0), (1, 0))).swapaxes(0, 1)
            ]
        )
        return np.nan_to_num(predicted[..., 1:] - predicted[..., :1]) / NUDGE

    def changes(self, values: np.ndarray, own: np.ndarray) -> np.ndarray:
        """u = (x - 1) / (x + 1) at one draw, as `[moment, metabolite, 1]`."""
        return np.nan_to_num(1 - 2 / (self._outputs(values, own, 0.0)[self._rows, self._width :] + 1))

    def _outputs(self, values: np.ndarray, own: np.ndarray, raised: np.ndarray | float) -> np.ndarray:
        normals = raised + np.zeros((len(self._is_own), values.shape[1]))
        normals[self._is_own] = own[self._own]
        near = self._simulator.solve(values[:, :1], normals[:, :1]).state.repeat(values.shape[1], axis=1)
        return self._simulator.solve(values, normals, None, near).outputs

    def _with_activities(self, experiment: Experiment, onsets: list[float]) -> Experiment:
        """They are uncertain inputs, which a normal of 1 raises by `NUDGE`."""
        added = [
            Setting(Slot(ACTIVITY, name, True), 1.0, NUDGE, time) for time in onsets for name in self._site_of
        ]
        settings = sorted((*experiment.condition.settings, *added), key=lambda own: own.time)
        return experiment._replace(condition=replace(experiment.condition, settings=tuple(settings)))


def _chosen(times: np.ndarray) -> np.ndarray:
    """The indices of the moments, in order of time and evenly spread over the readings."""
    order = np.unique(times, return_index=True)[1]
    return order[np.linspace(0, len(order) - 1, min(len(order), MOST_MOMENTS)).round().astype(int)]


def _onsets(times: np.ndarray) -> list[float]:
    """Each moment stands for the time that is nearer to it than to another."""
    return [0.0, *((times[:-1] + times[1:]) / 2).tolist()]
