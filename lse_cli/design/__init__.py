"""From terms and rows to columns, and from the sums of those columns to a coded design."""
