"""Bayesian kinetic models and dynamic regulation analysis of metabolic pathways."""

import lazy_loader

__version__ = "0.5.0"

# The public names are listed in __init__.pyi. Each is imported on first use, to keep commands quick to start.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
