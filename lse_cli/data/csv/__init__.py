"""Delimited text. Only `data.open` may import this."""
