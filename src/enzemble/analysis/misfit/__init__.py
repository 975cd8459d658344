"""What a model gets wrong in the fitted conditions, it gets wrong alike in their kin.

The misfit is learned after the fit, as a modular model discrepancy (Bayarri et al. 2007, Technometrics 49:138).
"""
