"""Whole applications, in the groups `applications` and `held_out`: see applications/__init__.py."""

from importlib import import_module

for module in (
    "fields",
    "solvers",
    "imaging",
    "pyramids",
    "projections",
    "tables",
    "layers",
    "held_out.formulas",
):
    import_module(f"applications.{module}")
