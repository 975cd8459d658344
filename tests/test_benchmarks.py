"""The benchmarks still fit the library."""

from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MODULES = sorted(
    ".".join(path.relative_to(ROOT).with_suffix("").parts) for path in ROOT.glob("benchmarks/**/*.py")
)
PEERS = {"amici", "blackjax", "enzax", "jax", "GPy"}  # each needs an environment of its own


@pytest.mark.parametrize("name", MODULES)
def test_a_benchmark_can_be_imported(name):
    try:
        module = import_module(name)
    except ModuleNotFoundError as error:
        if error.name.partition(".")[0] not in PEERS:
            raise
        pytest.skip(f"{error.name} is not installed")
    assert module.__doc__
