"""Changes to a model's rate laws that only the search for effectors makes."""

from typing import NamedTuple

from enzemble.lanes.graph import Value

RARE = 2.6  # the normal at which a sparse probe has a = 1, as with an elasticity of a half


class Variant(NamedTuple):
    """`cooperative` reactions follow MWC even with one subunit and no effector.

    The discrepancy leaves the `exact` pairs (reaction, metabolite) alone. Each of `probes` is a metabolite
    with the reactions of one active site, whose log rates gain a·u + b·u² as in the discrepancy. If `sparse`,
    nearly all of them are negligible in any one draw.
    """

    cooperative: frozenset[str] = frozenset()
    exact: frozenset[tuple[str, str]] = frozenset()
    probes: tuple[tuple[tuple[str, ...], str], ...] = ()
    sparse: bool = False


PLAIN = Variant()


def sparse_weights(first: Value, second: Value) -> list[Value]:
    """a and b from two standard normals. The tail rises smoothly, so that gradients lead into it."""
    slope = (first / RARE) ** 7
    return [slope, 0.4 * slope * second]


def coefficient_labels(kind: str, reaction: str, metabolite: str) -> list[str]:
    """The names of a and b, in the `discrepancy` or in a `probe`."""
    return [f"{kind} {reaction} {metabolite} {power}" for power in (1, 2)]
