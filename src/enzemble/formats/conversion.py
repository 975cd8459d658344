"""What the commands read, as model files and a long table that give the same results."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from enzemble.formats.model_writer import model_text
from enzemble.formats.sources import PathName, load_everything
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model


@dataclass(frozen=True)
class Conversion:
    """Model files and tables by file name. A workbook with several structures gives `model_2.toml` too."""

    models: dict[str, str]
    tables: dict[str, pd.DataFrame]
    notices: tuple[str, ...]


def convert_native(path: PathName, patterns: PathName | None, amend: Callable[[Model], Model]) -> Conversion:
    """From a workbook or a model file. `amend` adds Gibbs energies and constants to each structure."""
    structures, data = load_everything(path, patterns)
    structures = tuple(map(amend, structures))
    models = {
        f"model_{number}.toml" if number > 1 else "model.toml": model_text(model)
        for number, model in enumerate(structures, 1)
    }
    notices = [text for part in (*structures, data) if part for text in part.notices]
    tables = {"data.csv": long_table(data)} if data else {}
    return Conversion(models, tables, tuple(dict.fromkeys(notices)))


def long_table(data: Measurements) -> pd.DataFrame:
    """The table that reads back as `data`."""
    unneeded = ["place"] if data.rows["time"].notna().any() else ["place", "time"]
    return data.rows.drop(columns=unneeded)
