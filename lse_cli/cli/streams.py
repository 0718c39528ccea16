"""Standard output and error: what they can show, and what is tidied when a signal ends the program."""

import locale
import os
import shutil
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress
from types import FrameType
from typing import IO, NoReturn

from lse_cli.api.destination import on_interrupt
from lse_cli.render.escape import in_ascii, one_line, without_controls
from lse_cli.render.screen import Screen


def interrupted(number: int, frame: FrameType | None) -> NoReturn:
    for tidy in list(on_interrupt):
        with suppress(OSError):
            tidy()
    if os.name == "posix":  # a shell leaves its loop only if the program has died of the signal
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
    os._exit(128 + number)


def is_terminal(stream: IO[str] | None) -> bool:
    return bool(stream and stream.isatty())


def is_ascii_only(stream: IO[str] | None) -> bool:
    """Files and pipes get UTF-8 whatever the locale; only a terminal, or PYTHONIOENCODING, can ask for less."""
    encoding = os.environ.get("PYTHONIOENCODING") or (locale.getencoding() if is_terminal(stream) else "utf-8")
    return not encoding.lower().startswith("utf")


def screen_of(is_standard: bool) -> Screen:
    """What an output can show. Only standard output is ever taken for a terminal."""
    if not (is_standard and is_terminal(sys.stdout)):
        return Screen(is_ascii=is_standard and is_ascii_only(sys.stdout))
    has_colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Screen(shutil.get_terminal_size().columns, has_colour, is_ascii_only(sys.stdout))


def write_lines_to_error(lines: Iterable[str]) -> None:
    text = without_controls("".join(line + "\n" for line in lines))
    with suppress(OSError, AttributeError):
        sys.stderr.buffer.write((in_ascii(text) if is_ascii_only(sys.stderr) else text).encode())
        sys.stderr.buffer.flush()


def write_error(message: str, *more: str) -> None:
    write_lines_to_error(one_line(_decoded(line)) for line in (f"lse: {message}", *more))


def _decoded(text: str) -> str:
    """Under an ASCII locale, file names hold UTF-8 that Python has not decoded."""
    try:
        return text.encode(errors="surrogateescape").decode(errors="replace")
    except UnicodeEncodeError:  # half of a surrogate pair, which JSON can spell
        return text
