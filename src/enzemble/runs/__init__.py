"""Results, and their storage: run folders, checkpoints and migrations."""
