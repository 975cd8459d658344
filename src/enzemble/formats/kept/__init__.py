"""An SBML model with its rate laws kept."""
