"""Drives the passes over the rows, holds a fit, and saves and loads it."""
