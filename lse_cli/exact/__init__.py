"""Columns of numbers on which arithmetic loses nothing, and their sums. Arrays in, arrays out."""
