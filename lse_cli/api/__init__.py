"""The commands as Python functions: options in, a report out. Options are checked here, before the engine loads."""
