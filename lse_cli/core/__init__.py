"""Least squares on a Gram matrix: the solver, contrasts, hypotheses and constraints. It knows no names or files."""
