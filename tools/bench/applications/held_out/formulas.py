"""The held-out applications' sizes, inputs and formulas."""
