"""Regulation analysis: rates from measurements, and how much of their change enzymes explain."""
