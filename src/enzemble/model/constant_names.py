"""What a biochemist calls a kinetic constant."""

SYMBOLS = {"vmax": "Vmax", "kcat": "kcat", "km": "Km", "ki": "Ki", "ka": "Ka", "keq": "Keq"}


def constant_name(reaction: str, constant: str, metabolite: str) -> str:
    """As in `Km of hk for Glc` or `reverse Vmax of pgi`."""
    kind, _, variety = constant.partition("_")
    symbol = f"{variety} {SYMBOLS.get(kind, kind)}".strip()
    return f"{symbol} of {reaction}" + f" for {metabolite}" * bool(metabolite)
