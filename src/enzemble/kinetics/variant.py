"""Changes to a model's rate laws that only the search for effectors makes."""

from typing import NamedTuple

from enzemble.lanes.graph import Value

RARE = 2.6  # the normal at which a sparse perturbation has a = 1, as with an elasticity of a half


class Perturbation(NamedTuple):
    """The log rates of one active site's `reactions` gain a·u + b·u² in a `metabolite`, as in the discrepancy."""

    reactions: tuple[str, ...]
    metabolite: str

    @property
    def labels(self) -> list[str]:
        return coefficient_labels("perturbation", self.reactions[0], self.metabolite)


class Variant(NamedTuple):
    """`cooperative` reactions follow MWC even with one subunit and no effector.

    The discrepancy leaves the `exact` pairs (reaction, metabolite) alone. Nearly all `perturbations` are negligible
    in any one draw.
    """

    cooperative: frozenset[str] = frozenset()
    exact: frozenset[tuple[str, str]] = frozenset()
    perturbations: tuple[Perturbation, ...] = ()


PLAIN = Variant()


def sparse_weights(first: Value, second: Value) -> list[Value]:
    """a and b from two standard normals: a spike and a slab, joined smoothly so that gradients lead into the slab."""
    slope = (first / RARE) ** 7
    return [slope, 0.4 * slope * second]


def coefficient_labels(kind: str, reaction: str, metabolite: str) -> list[str]:
    """The names of a and b, in the `discrepancy` or in a `perturbation`."""
    return [f"{kind} {reaction} {metabolite} {power}" for power in (1, 2)]
