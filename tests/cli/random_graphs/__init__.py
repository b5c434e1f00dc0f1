"""Seeded random graphs, each with its meaning in NumPy, for holding the optimiser to --reference."""
