"""Steady states and time courses of batches of draws, with their adjoints."""
