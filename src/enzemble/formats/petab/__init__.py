"""PEtab problems of version 1 (Schmiester et al. 2021, PLoS Comput Biol 17:e1008646)."""
