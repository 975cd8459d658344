"""Refusing a job that cannot fit in the memory at hand, before any work is done for it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from enzemble.errors import InputError
from enzemble.model.model import Model
from enzemble.posterior.posterior import Posterior
from enzemble.sampling.convergence import FEWEST_JUDGED

MAX_COEFFICIENTS = 100_000_000  # coefficients times draws: 0.8 GB
MAX_PREDICTIONS = 200_000_000
SUMMARISED_BYTES, LISTED_BYTES = 32, 300  # for each number: to sort it, or to label it and write it as text
# How many copies of each kind of number are alive at the peak, as traced on networks of 3 to 79 reactions.
PRIOR_COPIES, FIT_COPIES, STATE_COPIES, CONTROL_COPIES = 5, 24, 12, 1.5


def ensemble_bytes(posterior: Posterior, draws: int) -> float:
    """The peak memory of sampling or fitting, beyond what the model itself has taken."""
    model, has_terms = posterior.kinetics.model, bool(posterior.terms)
    per_draw = (FIT_COPIES if has_terms else PRIOR_COPIES) * len(posterior.labels)
    per_draw += STATE_COPIES * sum(term.state_size for term in posterior.terms)
    particles = max(draws, FEWEST_JUDGED * has_terms)
    control = CONTROL_COPIES * coefficient_count(model) * min(particles, affordable_draws(model))
    return 8.0 * max(per_draw * particles, PRIOR_COPIES * len(posterior.labels) * draws + control)


def check_ensemble(posterior: Posterior, draws: int) -> None:
    free = memory_at_hand()
    if (needed := ensemble_bytes(posterior, draws)) > free:
        offers = (digit * 10**power for power in range(6, 0, -1) for digit in range(9, 0, -1))
        most = next((count for count in offers if ensemble_bytes(posterior, count) < 0.9 * free), 0)
        remedy = f"Ask for at most {most:,} draws" if most else "Use a smaller network or a larger machine"
        remedy += ", or fit fewer conditions" * (len(posterior.tests) > 2)
        raise InputError.at("draws", shortage(f"{draws:,} draws", needed, free), remedy)


def check_predictions(count: float, per_draw: bool = False) -> None:
    """Refuse so many numbers if they cannot be summarised, or listed `per_draw`."""
    remedy = "Ask for fewer conditions, times or draws at once" + ", or for the summary" * per_draw
    if count > MAX_PREDICTIONS:
        raise InputError.at("conditions", f"the predictions would need {8 * count / 1e9:.1f} GB", remedy)
    if (needed := count * (LISTED_BYTES if per_draw else SUMMARISED_BYTES)) > (free := memory_at_hand()):
        raise InputError.at("conditions", shortage("the predictions", needed, free), remedy)


def shortage(what: str, needed: float, free: float) -> str:
    return f"{what} need about {needed / 1e9:,.2f} GB of memory, and {free / 1e9:,.2f} GB are free"


def memory_at_hand() -> float:
    """Bytes that this process may still take."""
    return max(min(_allowances()), 0)


def _allowances() -> Iterator[float]:
    process = psutil.Process()
    used = process.memory_info()
    yield psutil.virtual_memory().available
    if psutil.LINUX:
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            yield limit - used.vms
        yield from (limit - used.rss for limit in _group_limits())


def _group_limits() -> Iterator[int]:
    """Containers and SLURM limit a control group, in either version of its files."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controller, group = line.split(":", 2)
        name = "memory.limit_in_bytes" if controller else "memory.max"
        for folder in (Path(group), *Path(group).parents):
            with suppress(OSError, ValueError):
                yield int(Path(f"/sys/fs/cgroup/{controller}{folder}", name).read_text())


def affordable_draws(model: Model) -> int:
    return MAX_COEFFICIENTS // max(coefficient_count(model), 1)


def coefficient_count(model: Model) -> int:
    causes = len(model.enzymes) + len(model.metabolites) - len(model.balanced)
    return (len(model.reactions) + len(model.balanced)) * causes
