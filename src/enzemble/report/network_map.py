"""A map of the pathway, with its fluxes and its regulation."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from enzemble.model.equation import equation_text
from enzemble.model.model import Model, Reaction
from enzemble.model.validation import DEAD_ENDS
from enzemble.report.blocks import figure, paragraph
from enzemble.report.graph_layout import place
from enzemble.report.markup import listed, number, tag
from enzemble.report.svg import BLUE, GREEN, GREY, VERMILION, drawing, label, legend, short, text_width

MAX_NODES = 600
TOO_LARGE = paragraph(f"The network is too large to draw: a map holds {MAX_NODES} names.")
_LINE = "#8b94a0"


@dataclass
class _Graph:
    """Nodes are keyed by role and name. A metabolite that is only an end gets a copy for each reaction."""

    nodes: dict[tuple[str, ...], int] = field(default_factory=dict)
    flows: list[tuple[int, int, str]] = field(default_factory=list)
    effects: list[tuple[int, int, bool]] = field(default_factory=list)

    def node(self, *key: str) -> int:
        return self.nodes.setdefault(key, len(self.nodes))


class Map(NamedTuple):
    """`boxes` holds the left, top, width and height of each reaction."""

    parts: list[Markup]
    width: float
    height: float
    boxes: dict[str, list[float]]
    caption: str


def network_map(model: Model, fluxes: Mapping[str, float]) -> Markup:
    """A figure of `model`. Reactions that are not in `fluxes` get thin arrows, as their equations point."""
    if (drawn := draw_map(model, fluxes)) is None:
        return TOO_LARGE
    return figure(drawing(max(drawn.width, 200), drawn.height, *drawn.parts), drawn.caption, "network")


def draw_map(model: Model, fluxes: Mapping[str, float]) -> Map | None:
    hubs = _cofactors(model)
    graph = _graph(model, fluxes, set(model.balanced) - set(hubs))
    if len(graph.nodes) > MAX_NODES:
        return None
    sizes = np.array([(text_width(short(key[1], 22)) + 10, 17) for key in graph.nodes])
    # Regulation does not shape the map, except to keep an outside effector near its enzyme.
    roles = [key[0] for key in graph.nodes]
    edges = [flow[:2] for flow in graph.flows] + [e[:2] for e in graph.effects if roles[e[0]] == "end"]
    spacing = max(62.0, min(90.0, 460 / math.sqrt(len(sizes))), 1.6 * float(np.median(sizes[:, 0])))
    centres = place(sizes, edges, spacing)
    centres += [30, 50]
    width, height = (centres + sizes / 2).max(axis=0) + 30
    largest = max((abs(flux) for flux in fluxes.values()), default=0) or 1
    parts = [
        *(
            _flow(centres[[a, b]], sizes[[a, b]], 1 + 4 * math.sqrt(abs(fluxes.get(name, 0)) / largest))
            for a, b, name in graph.flows
        ),
        *(
            _effect(centres[[a, b]], sizes[[a, b]], activates, np.delete(centres, [a, b], axis=0))
            for a, b, activates in graph.effects
        ),
        *(_node(key, centres[i], sizes[i], model, fluxes) for key, i in graph.nodes.items()),
        *legend({"activates": GREEN, "inhibits": VERMILION} if graph.effects else {}, 20, math.inf)[0],
    ]
    caption = "Reactions are boxed. " + "Thicker arrows carry more flux at the reference. " * bool(fluxes)
    caption += "Unbalanced metabolites are grey, and are shown only at the pathway's ends or as effectors."
    if hubs:
        caption += f" So are {listed(hubs, 12)}, which link too many reactions to draw."
    corners = np.hstack([centres - sizes / 2, sizes]).tolist()
    boxes = {key[1]: corners[i] for key, i in graph.nodes.items() if key[0] == "reaction"}
    return Map(parts, width, height, boxes, caption)


def _cofactors(model: Model) -> list[str]:
    """What would tie a large map in a knot: pairs like ATP and ADP, which many reactions exchange."""
    if len(model.reactions) <= 20:
        return []
    equations = {(frozenset(dict(r.substrates)), frozenset(dict(r.products))) for r in model.reactions}
    pairs = Counter(frozenset(pair) for sides in equations for pair in product(*sides))
    degree = Counter(name for substrates, products in equations for name in substrates | products)
    paired = {name for pair, count in pairs.items() if count >= 4 for name in pair}
    return [name for name in model.balanced if name in paired or degree[name] >= 12]


def _graph(model: Model, fluxes: Mapping[str, float], shared: set[str]) -> _Graph:
    graph = _Graph()
    for reaction in model.reactions:
        centre = graph.node("reaction", reaction.id)
        backward = fluxes.get(reaction.id, 0) < 0
        for side, incoming in ((reaction.substrates, not backward), (reaction.products, backward)):
            names = list(dict(side))
            ends = [graph.node("pool", name) for name in names if name in shared]
            for end in ends or [graph.node("end", name, reaction.id) for name in names[:2]]:
                graph.flows.append((end, centre, reaction.id) if incoming else (centre, end, reaction.id))
        for name, activates in _effectors(reaction):
            key = ("pool", name) if name in shared else ("end", name, reaction.id)
            graph.effects.append((graph.node(*key), centre, activates))
    return graph


def _effectors(reaction: Reaction) -> list[tuple[str, bool]]:
    inhibitors = dict.fromkeys(name for key in ("inhibitors", *DEAD_ENDS) for name in getattr(reaction, key))
    return [(name, True) for name in reaction.activators] + [(name, False) for name in inhibitors]


def _rim(centre: np.ndarray, size: np.ndarray, towards: np.ndarray) -> np.ndarray:
    """Where the line from a box's centre to `towards` leaves the box."""
    offset = towards - centre
    return centre + offset / max((np.abs(offset) / (size / 2 + 2)).max(), 1)


def _point(point: np.ndarray) -> str:
    return f"{point[0]:.1f},{point[1]:.1f}"


def _frame(start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors along a line and across it."""
    along = (end - start) / max(math.dist(start, end), 1e-9)
    return along, np.array([-along[1], along[0]])


def _flow(centres: np.ndarray, sizes: np.ndarray, width: float) -> Markup:
    start, tip = _rim(centres[0], sizes[0], centres[1]), _rim(centres[1], sizes[1], centres[0])
    along, across = _frame(*centres)
    neck, wing = tip - along * (5 + 1.2 * width), across * (2.5 + 0.7 * width)
    return tag("path", d=f"M{_point(start)} {_point(neck + along)}", stroke=_LINE, stroke_width=width) + tag(
        "path", d=f"M{_point(tip)} {_point(neck + wing)} {_point(neck - wing)}Z", fill=_LINE
    )


def _effect(centres: np.ndarray, sizes: np.ndarray, activates: bool, others: np.ndarray) -> Markup:
    """A dashed arc that ends in a dot for activation and in a bar for inhibition."""
    bend = _clearest_bend(centres[0], centres[1], others)
    start, end = _rim(centres[0], sizes[0], bend), _rim(centres[1], sizes[1] + 5, bend)
    bar = _frame(bend, end)[1] * (0 if activates else 5)
    return tag(
        "g",
        tag(
            "path",
            d=f"M{_point(start)}Q{_point(bend)} {_point(end)}",
            stroke_width=1.3,
            stroke_dasharray="4 4",
        ),
        tag("path", d=f"M{_point(end - bar)} {_point(end + bar)}", stroke_width=7 if activates else 2.4),
        fill="none",
        stroke=GREEN if activates else VERMILION,
        stroke_linecap="round",
    )


def _clearest_bend(start: np.ndarray, end: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The control point of an arc that avoids other names, from which it would seem to start."""
    sag = np.array([1, -1, 1.5, -1.5, 2, -2, 2.6, -2.6]) * (24 + 0.08 * math.dist(start, end))
    bends = (start + end) / 2 + sag[:, None] * _frame(start, end)[1]
    t = np.linspace(0, 1, 25)[:, None, None]
    arcs = (1 - t) ** 2 * start + 2 * t * (1 - t) * bends + t**2 * end
    gaps = np.abs((arcs[:, :, None] - others) / [32, 16]).max(axis=-1)
    return bends[np.maximum(1 - gaps, 0).sum(axis=(0, 2)).argmin()]


def _node(
    key: tuple[str, ...], centre: np.ndarray, size: np.ndarray, model: Model, fluxes: Mapping[str, float]
) -> Markup:
    role, name = key[:2]
    (x, y), (width, height) = (centre - size / 2).tolist(), size.tolist()
    tip, fill = name, "white"
    style = {"reaction": {"fill": BLUE}, "pool": {"font_weight": "bold"}, "end": {"fill": GREY}}[role]
    if role == "reaction":
        reaction = model.reactions[model.reaction_index[name]]
        tip, fill = f"{name}: {equation_text(reaction.substrates, reaction.products)}", "#e4f0f8"
        if name in fluxes:
            tip += f"\nflux {number(fluxes[name])} {model.flux_unit(name)}"
    box = tag("rect", x=x, y=y, width=width, height=height, rx=4, fill=fill)
    return tag(
        "g", tag("title", tip), box, tag("g", label(x + width / 2, y + height / 2, short(name, 22)), **style)
    )
