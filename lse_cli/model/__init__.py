"""The statistics: fitted models, and methods and functions that ask questions of them."""
