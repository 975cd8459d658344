"""Convex polytopes with flat or normal densities: their coordinates, rounding and sampling. Knows no biology."""
