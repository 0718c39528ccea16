"""Linear models: exact, streaming and fast. Each command of `lse` is a function here; see docs/python.md."""

from lse_cli.api.functions import anova, anova1, anova2, blue_check, fit, predict
from lse_cli.api.result import Result
from lse_cli.errors import LseError
from lse_cli.version import __version__

__all__ = ["LseError", "Result", "__version__", "anova", "anova1", "anova2", "blue_check", "fit", "predict"]
