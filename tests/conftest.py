import signal

import pytest

# A shell starts background jobs with Ctrl-C ignored, which the tests of interruption would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def estimator():
    """eQuilibrator, which takes seconds to load. `with_gibbs` is given this one too."""
    api = pytest.importorskip("equilibrator_api")
    made = api.ComponentContribution()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "ComponentContribution", lambda: made)
        yield made


@pytest.fixture
def short_chains(monkeypatch):
    """For a test that rests on the evidence or on identities, and not on intervals that have converged."""
    monkeypatch.setattr("enzemble.sampling.chains.BUDGET", 32)
