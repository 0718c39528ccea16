"""The commands. Nothing here imports numpy or pandas until a command has its arguments and runs."""
