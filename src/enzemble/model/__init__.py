"""Immutable nouns: metabolites, reactions, enzymes, mechanisms, conserved pools, measurements."""
