"""A model and its table resolved into one problem, the likelihood, and its posterior."""
