"""Absorbed effects: the factors after the bar are taken out of every column, and the engine fits what is left."""
