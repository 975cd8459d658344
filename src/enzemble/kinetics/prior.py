"""The settings of the prior. A run records them, beside the physical quantities that it drew."""

from dataclasses import dataclass

from enzemble.model.model import PRIORS

Normal = tuple[float, float]  # the mean and the sd


@dataclass(frozen=True)
class Prior:
    # The sd of the log abundance of each enzyme state, which gives Km and Vmax the spread of measured ones.
    # With none they are a flat Dirichlet draw, whose spread is half that.
    abundance_spread: float | None = 2.3
    tense_energy: float = 25.0  # kJ/mol, by which the T state may be the more stable
    # The range of an allosteric effector's K, in reference concentrations; with none it is as an inhibitor's.
    effector_constant: tuple[float, float] | None = None
    # The log odds of the T state's activity: none in 6% of the draws, under 1% in half, and over a fifth in 15%.
    tense_activity: Normal = (-4.5, 3.0)
    # A reaction that rests at equilibrium exchanges a typical flux of the network, within a factor of 20 (95%).
    exchange_spread: float = 1.5
    # log10(concentration / K), as measured in E. coli and human cells (Park et al. 2016, Nat Chem Biol 12:482).
    substrate_saturation: Normal = (0.84, 1.20)
    product_saturation: Normal = (-0.11, 1.13)
    inhibitor_saturation: Normal = (-0.16, 1.42)
    # The discrepancy's size is log-normal, and between 0.1 and 1.6 (95%): at 0.4, a doubled ligand moves a rate by
    # about 10%.
    discrepancy_size: float = 0.4
    discrepancy_spread: float = 0.7
    # Past a size of 3 it grows that much more slowly. A fit that lacks an effector would otherwise raise it to 17,
    # in order to reverse one ligand's effect, and distort every other law with it.
    discrepancy_knee: float = 2.9
    discrepancy_curb: float = 30.0
    discrepancy_reach: float = 1.0  # the median of a log-normal
    # Adaptation. Each size is log-normal, with this median and sd of its logarithm. The medians, and the spread of
    # the growth laws, are those of 145 enzymes in 25 yeast chemostats (Hackett et al. 2016, Science 354:aaf2786).
    single_change: Normal = (0.28, 0.7)
    common_change: Normal = (0.13, 0.7)
    given_change: Normal = (0.2, 0.7)
    growth_law: Normal = (0.0, 0.4)  # a normal, of the exponent that all enzymes share
    growth_law_spread: float = 0.23
    # Nothing measures these, so they are wide, and the data of each fit set them.
    homeostasis: Normal = (1.0, 1.0)
    homeostasis_spread: float = 1.0
    given_homeostasis: Normal = (-2.5, 1.5)  # a normal, of the log odds of that share
    bypass: Normal = (0.1, 1.0)
    starting_change: Normal = (0.05, 0.7)  # a weighed, hydrated and pipetted stock is off by a few percent

    @property
    def settings(self) -> dict[str, float | list[float] | None]:
        return {
            name: list(value) if isinstance(value, tuple) else value for name, value in vars(self).items()
        }


MEASURED = Prior()
# Saa & Nielsen 2015, PLoS Comput Biol 11:e1004195
GRASP = Prior(abundance_spread=None, effector_constant=(0.1, 50.0))
BY_NAME = dict(zip(PRIORS, (MEASURED, GRASP), strict=True))
