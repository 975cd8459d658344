"""The steady state that a kinetic SBML model reaches from its initial values, and what regulates it there."""

import warnings
from math import nan
from typing import Any

import numpy as np

from enzemble.errors import InputError, InputProblem, listing
from enzemble.formats.foreign.sbml.description import Description, formula_of
from enzemble.formats.foreign.sbml.values import assign, in_order, initial_values, value_of
from enzemble.model.formula import name_text

MAX_VARIABLES = 1_000
MAX_WORK = 100_000_000  # terms evaluated, about half a minute's worth
MAX_STEPS = 20_000
STRIDE = 3  # steps between looks at the balances, each of which costs as much as a step
SETTLED = 1e-10  # net over gross rate of change of each variable
ROUNDING = 1e-6  # the most of that ratio that is put down to rounding, which can keep it above SETTLED
TURNS = 40  # changes of direction that show an oscillation
NUDGE = 1e-4
REMEDY = "Give the reference fluxes in a file with --fluxes, or use --fluxes none"


class Dynamics:
    """The `variables` are the amounts of `balanced` species, and then what has a rate rule.

    `values` holds every id's value at the last state that was evaluated.
    """

    def __init__(self, description: Description) -> None:
        self.description, species = description, description.species
        # At a steady state the past equals the present, and the reference is the state before any event.
        if lacking := [
            item.problem for item in description.unsupported if item.feature not in ("delay", "event")
        ]:
            raise InputError(*(InputProblem(p.place, p.fault, f"{p.remedy}. {REMEDY}") for p in lacking))
        try:
            self.values = initial_values(description)
        except InputError as error:
            raise self._failure(error.problems[0].fault) from None
        self.balanced = [key for key, item in species.items() if item.balanced]
        self.variables = [*(f"amount of {key}" for key in self.balanced), *description.rate_rules]
        if len(self.variables) > MAX_VARIABLES:
            raise self._failure(f"it has more than {MAX_VARIABLES:,} variables")

        maths = description.assigned
        for key, item in species.items():
            if key not in maths and key not in description.rate_rules:
                size = "1" if item.is_amount else name_text(item.compartment)
                self.values[f"amount of {key}"] = self.values[key] * value_of(size, self.values)
                maths[key] = f"`amount of {key}` / {size}"
        maths |= {f"change of {key}": text for key, text in description.rate_rules.items()}
        # Each reaction's contribution to a balance is a coefficient times its rate, or else a formula.
        rows = {key: i for i, key in enumerate(self.balanced)}
        entries: list[tuple[int, str, float]] = []
        for key, reaction in description.reactions.items():
            for sign, side in ((-1, reaction.reactants), (1, reaction.products)):
                for name, count in (term for term in side if term[0] in rows):
                    factor, flow = species[name].conversion_factor, key
                    if isinstance(count, str) or isinstance(factor, str):
                        flow = f"flow {len(entries)}"
                        maths[flow], count, factor = f"({count}) * ({factor}) * {name_text(key)}", 1.0, 1.0
                    entries.append((rows[name], flow, sign * count * factor))
        entries += [(i, f"change of {key}", 1.0) for i, key in enumerate(description.rate_rules, len(rows))]
        self._flows = {flow: i for i, flow in enumerate(dict.fromkeys(flow for _, flow, _ in entries))}
        self._matrix = np.zeros((len(self.variables), len(self._flows)))
        for row, flow, coefficient in entries:
            self._matrix[row, self._flows[flow]] += coefficient
        self._formulas = in_order(maths, description.path)
        self._terms, self._work = sum(len(formula.program) for formula in self._formulas.values()), 0
        self.start = np.array([self.values[name] for name in self.variables], dtype=float)

    def _failure(self, cause: str) -> InputError:
        return InputError.at(self.description.path, f"no steady state was found: {cause}", REMEDY)

    def _flow_rates(self, time: float, state: np.ndarray, values: dict[str, Any]) -> np.ndarray:
        """`state` may have a column for each of several states."""
        self._work += self._terms * state.ndim**2
        values.update(zip(self.variables, state, strict=True))
        assign(self._formulas, values, time)
        flows = np.empty((len(self._flows), *state.shape[1:]))
        for flow, i in self._flows.items():
            flows[i] = values[flow]
        return flows

    def change(self, time: float, state: np.ndarray) -> np.ndarray:
        """The time derivative of the variables."""
        return self._matrix @ self._flow_rates(time, state, self.values)

    def _balance(self, state: np.ndarray, values: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        """Net and gross rates of change, with time held at 0."""
        count = len(self.balanced)  # the integrator may overshoot zero, where a power is undefined
        flows = self._flow_rates(0.0, np.concatenate([state[:count].clip(0), state[count:]]), values)
        if not np.isfinite(flows).all() or not np.isfinite(self._matrix).all():
            names = [key for key in self.description.reactions if not np.isfinite(values[key]).all()]
            fault = f"the rate of {listing(names) or 'a change'} is infinite or undefined"
            raise self._failure(f"{fault}, as from a division by zero or a missing value")
        return self._matrix @ flows, np.abs(self._matrix) @ np.abs(flows)

    def _end_products(self) -> list[str]:
        """Species that are only made and that nothing reads, which pile up without changing anything."""
        read = {name for formula in self._formulas.values() for name in formula.names}
        return [
            key
            for key, row in zip(self.balanced, self._matrix, strict=False)
            if key not in read and (row >= 0).all()
        ]

    def settle(self) -> None:
        """Follow the model until each species is made as fast as it is used, and leave `values` there.

        End products are held at their initial values, and listed in `ends`.
        """
        from scipy.integrate import LSODA

        names = [*self.balanced, *self.description.rate_rules]
        self.ends = self._end_products()
        volumes = {key: self.values[key] for key in self.description.compartments}
        is_end = np.isin(names, self.ends)
        self._matrix[is_end] = 0
        if (unknown := ~np.isfinite(self.start) & ~is_end).any():
            raise self._failure(f"{listing(np.array(names)[unknown].tolist())} has no initial value")
        # The last variable is idle, since the integrator needs one even where the model has none.
        state = np.r_[np.nan_to_num(self.start), 0.0]
        homes = [self.description.species[key] for key in self.balanced]
        sizes = np.ones(len(state))
        sizes[: len(homes)] = [
            1.0 if item.is_amount else self.values[item.compartment] or 1.0 for item in homes
        ]
        floor = 1e-14 * (np.abs(state / sizes).max() or 1.0) * np.abs(sizes)

        def change(_: float, y: np.ndarray) -> np.ndarray:
            return np.append(self._balance(y[:-1], self.values)[0], 0.0)

        def jacobian(_: float, y: np.ndarray) -> np.ndarray:
            steps = 1e-7 * np.abs(y) + floor
            net = self._balance((y[:, None] + np.c_[np.diag(steps), 0 * y])[:-1], dict(self.values))[0]
            return np.r_[(net[:, :-1] - net[:, -1:]) / steps, [0 * y]]

        with warnings.catch_warnings(action="ignore"):
            # The path need not be exact: the balances decide where it ends.
            solver = LSODA(change, 0, state, 1e15, first_step=1e-9, rtol=1e-6, atol=floor, jac=jacobian)
            fastest = self._follow(solver, np.array(names, dtype=str), floor)
        if gone := [key for key, size in volumes.items() if self.values[key] < 1e-9 * size]:
            raise self._failure(f"{listing(gone)} shrinks to nothing")
        rates = np.abs([self.values[key] for key in self.description.reactions])
        if not rates.max() > 1e-9 * fastest:
            raise self._failure("it runs down to an equilibrium without flux")

    def _follow(self, solver: Any, names: np.ndarray, floor: np.ndarray) -> float:
        """Step until settled, and return the fastest rate of a reaction on the way."""
        fastest, (peak, turns, heading) = 0.0, np.zeros((3, len(names)))
        since, anchor = 0.0, solver.y.copy()
        is_ruled = np.arange(len(names)) >= len(self.balanced)  # one term, whose net and gross are the same
        for _ in range(0, MAX_STEPS, STRIDE):
            net, gross = self._balance(solver.y[:-1], self.values)
            fastest = max(fastest, *(abs(self.values[key]) for key in self.description.reactions))
            peak = np.maximum(peak, gross)
            band = 1e-7 * np.abs(anchor) + floor
            if (np.abs(solver.y - anchor) > band).any():
                since, anchor = solver.t, solver.y.copy()
            # A true change of this size would have left the band long ago.
            is_rounding = np.abs(net) * (solver.t - since) > 100 * band[:-1]
            is_rounding &= is_ruled | (np.abs(net) < ROUNDING * gross) | (np.abs(anchor) < floor)[:-1]
            if not (moving := ~is_rounding & (np.abs(net) > SETTLED * gross + 1e-15 * peak)).any():
                return fastest
            turned = (np.abs(net) > 1e-3 * gross + 1e-9 * peak) & (np.sign(net) != heading)
            turns, heading = turns + turned, np.where(turned, np.sign(net), heading)
            if solver.status != "running" or self._work > MAX_WORK:
                break
            for _ in range(STRIDE):
                if solver.status == "running":
                    solver.step()
        changing, time = listing(names[moving].tolist()), f"time {solver.t:.3g}"
        if solver.status == "finished":
            raise self._failure(f"{changing} keep changing at {time}, as in a pile-up or a drain")
        if (cycling := moving & (turns > TURNS)).any():
            raise self._failure(
                f"{listing(names[cycling].tolist())} still rise and fall at {time}, in an oscillation"
            )
        cause = (
            "the integrator failed" if solver.status == "failed" else "the search reached its limit of work"
        )
        raise self._failure(f"{cause} at {time}, with {changing} still changing, so there may yet be one")

    def elasticities(self, reaction: str) -> dict[str, float]:
        """d ln|rate| / d ln(species), for the species that the law reads itself or through other formulas."""
        species, assigned = self.description.species, self.description.assigned
        pending, read = {reaction}, set()
        while pending:
            read.add(name := pending.pop())
            if name in assigned and name not in species:
                pending |= set(formula_of(assigned[name]).names) - read
        nudged = sorted(read & species.keys())
        factors = 1 + NUDGE * np.eye(len(nudged))
        values = self.values | {key: self.values[key] * row for key, row in zip(nudged, factors, strict=True)}
        assign({key: f for key, f in self._formulas.items() if key in read and key not in species}, values)
        rate = self.values[reaction]
        return {
            key: (values[reaction][i] / rate - 1) / NUDGE if rate else nan for i, key in enumerate(nudged)
        }
