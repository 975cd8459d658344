"""Rejection, sequential Monte Carlo and the running of batches. Knows no biology."""
