"""A function for each table, with its declaration beside it. Tables arrange numbers, and do not compute them.

These modules are imported for --help, so each function imports the part of the engine that it needs when it runs.
"""
