"""What a model file may declare beside metabolites and reactions."""

from dataclasses import dataclass

from enzemble.model.quantity import Quantity

MEDIUM = "medium"  # the compartment outside the cells
BIOMASS = "biomass"  # gDW per litre of medium
# The inputs of a culture, which are parameters of any model with a medium: the flow through a chemostat over its
# volume, the flow into a fed batch over its first volume, and before a name that metabolite's level in the inflow.
DILUTION_RATE, FEED_RATE, FEED = "dilution_rate", "feed_rate", "feed_"


@dataclass(frozen=True)
class Compartment:
    """Only the ratios of volumes matter. `potential` is in mV, against the medium's."""

    id: str
    volume: float = 1.0
    ph: float | None = None
    potential: float = 0.0


@dataclass(frozen=True)
class Parameter:
    """A named constant of the formulas, whose `value` is its prior.

    That is flat or normal (or else `laplace`) on the `scale` `log` or `linear`; by default `log` if it is positive.
    A mean and an sd are those of the parameter itself, as for a log-normal. `nominal` is a published estimate.
    """

    id: str
    value: Quantity
    scale: str | None = None
    distribution: str = "normal"
    nominal: float | None = None
    unit: str | None = None

    @property
    def is_logarithmic(self) -> bool:
        if self.scale:
            return self.scale == "log"
        value = self.value
        return value.low > 0 if value.mean is None else value.mean > 0 and not -float("inf") < value.low < 0

    @property
    def typical(self) -> float:
        value = self.value
        if self.nominal is not None:
            return self.nominal
        is_range = value.mean is None and not value.is_exact
        return (value.low * value.high) ** 0.5 if is_range and self.is_logarithmic else value.centre


@dataclass(frozen=True)
class Observable:
    """A formula that a table can hold readings of.

    Their errors are normal (or else `laplace`) after the `transform` `linear`, `log` or `log10`. On that scale their
    sd is the table's, or else the formula `error`, or else estimated.
    """

    id: str
    formula: str
    error: str | None = None
    transform: str = "linear"
    distribution: str = "normal"


@dataclass(frozen=True)
class Event:
    """At `time`, a formula of parameters that are known, each metabolite in `set` takes the value of its formula."""

    id: str
    time: str
    set: tuple[tuple[str, str], ...]
