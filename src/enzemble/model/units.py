"""The units of a model, and the factors that link amounts in cells to amounts per dry weight."""

from dataclasses import dataclass

MOLAR = {"M": 1.0, "mM": 1e-3, "uM": 1e-6, "nM": 1e-9}
MOLES_PER_GRAM = {f"{prefix}mol/gDW": size for prefix, size in zip(("", *"mun"), MOLAR.values(), strict=True)}
SECONDS = {"s": 1.0, "min": 60.0, "h": 3600.0}
USUAL_CELL_VOLUME = 2.0  # mL/gDW, as in E. coli and yeast


@dataclass(frozen=True)
class Units:
    """`concentration` is a key of `MOLAR` or `MOLES_PER_GRAM`, and `time` one of `SECONDS`. Energies are kJ/mol.

    `flux` is another such concentration per that time, as in `mmol/gDW/h`; by default it is the model's own.
    """

    concentration: str = "mM"
    time: str = "h"
    flux: str | None = None

    @property
    def rate(self) -> str:
        """The unit of a flux."""
        return self.flux or f"{self.concentration}/{self.time}"

    @property
    def extent(self) -> str:
        """The unit of a flux times a time."""
        return self.rate.removesuffix(f"/{self.time}")


def molar_size(unit: str, cell_volume: float) -> float:
    """One such concentration in mol per litre of cells, whose volume is in mL/gDW."""
    return MOLAR[unit] if unit in MOLAR else MOLES_PER_GRAM[unit] * 1e3 / cell_volume
