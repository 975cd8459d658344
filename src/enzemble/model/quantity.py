"""A number that may be uncertain."""

from dataclasses import dataclass
from math import inf, isfinite


@dataclass(frozen=True)
class Quantity:
    """Exact (`low == high`), flat on a range, or normal (`sd > 0`) and cut off at the range."""

    low: float = -inf
    high: float = inf
    mean: float | None = None
    sd: float | None = None

    @classmethod
    def exactly(cls, value: float) -> "Quantity":
        return cls(value, value)

    @property
    def is_exact(self) -> bool:
        return self.low == self.high

    @property
    def centre(self) -> float:
        """The mean, else the middle of the range, else its one finite end."""
        if self.mean is not None:
            return self.mean
        ends = [end for end in (self.low, self.high) if isfinite(end)]
        return sum(ends) / len(ends) if ends else 0.0
