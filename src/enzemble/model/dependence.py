"""Which concentrations a rate depends on, as far as the model's structure says."""

from enzemble.model.model import Model, Reaction

ALLOSTERIC = ("activators", "inhibitors")
DEAD_ENDS = ("competitive_inhibitors", "uncompetitive_inhibitors", "mixed_inhibitors")


def rate_depends_on(model: Model, reaction: Reaction) -> list[str]:
    if reaction.rate is not None:
        found = []
        for name in model.reads(reaction.rate):
            if name in model.metabolite_index:
                found.append(name)
            elif name in model.reaction_index and name not in model.parameter_names:
                other = model.reactions[model.reaction_index[name]]
                found += rate_depends_on(model, other) if other.rate is None else []
        return found
    names = [name for name, _ in reaction.substrates + reaction.products]
    if reaction.mechanism == "growth":
        names = [name for name, _ in reaction.substrates]
    elif not reaction.is_reversible:
        return [] if reaction.is_fixed else names[:1]
    if not isinstance(reaction.mechanism, str):
        names = [name for step in reaction.mechanism for name in (step.binds, step.releases) if name]
    return [*names, *(name for key in ALLOSTERIC + DEAD_ENDS for name in getattr(reaction, key))]
