"""From files and DataFrames to blocks of typed columns; then their selection, their levels and their cache."""
