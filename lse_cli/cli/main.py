"""The program's entry: signals, exit statuses, and errors as plain lines."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import click

from lse_cli import __version__
from lse_cli.allocator import tune_malloc
from lse_cli.cli import anova, anova1, anova2, blue_check, fit, predict, table
from lse_cli.cli.commands import Program
from lse_cli.cli.streams import interrupted, write_error, write_lines_to_error
from lse_cli.errors import LseError, UsageError

# lse has its own threads, and BLAS sums in another order on more of its own. Each build obeys only one of these.
_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_OBJECTS_A_COLLECTION = 200_000  # imports make many objects and no garbage


@click.group(
    cls=Program,
    commands=[fit.fit, anova.anova, anova1.anova1, anova2.anova2, blue_check.blue_check, predict.predict, table.table],
    no_args_is_help=True,
)
@click.version_option(__version__, prog_name="lse", message="%(prog)s %(version)s")
def lse() -> None:
    """\b
    lse fit 'time ~ oxy' sample_data/oxygen.csv
    lse anova1 'weight ~ group' sample_data/plants.csv
    lse blue-check 'time ~ oxy' sample_data/oxygen.csv

    Linear models on tables of data: exact, streaming and fast. Each command has its own --help.
    """


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    sys.setrecursionlimit(10_000)  # a formula may be nested a hundred levels deep
    try:
        return lse.main(arguments, "lse", standalone_mode=False, help_option_names=["-h", "--help"]) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        write_lines_to_error([error.format_message()])
        return UsageError.exit_status
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "lse"
        write_error(f"{' '.join(error.format_message().split()).rstrip('.')}. See {command} --help.".replace("?.", "?"))
        return UsageError.exit_status
    except LseError as error:
        write_error(*error.args)
        return error.exit_status
    except MemoryError:
        write_error("out of memory. Use fewer --threads, or a smaller model.")
        return LseError.exit_status


def _hear_signals() -> None:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if sys.platform != "win32":
        numbers.append(signal.SIGHUP)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # `| head` ends the program without a word
    for number in numbers:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, interrupted)


def main() -> NoReturn:
    _hear_signals()
    os.environ.update(dict.fromkeys(_BLAS_THREADS, "1"))
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own pool holds on to 90 MB more
    gc.set_threshold(_OBJECTS_A_COLLECTION, 20, 100)
    tune_malloc()
    status = run(sys.argv[1:])
    with suppress(OSError, AttributeError):
        sys.stdout.flush()
    os._exit(status)  # tearing the interpreter down takes longer than a small fit
