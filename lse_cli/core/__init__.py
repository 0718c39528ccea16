"""Exact sums and the algebra on them. Arrays in, arrays out: nothing here knows of names, files or text."""
