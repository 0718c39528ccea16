"""What every command does: check the outputs, load the engine, compute, and only then write."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from importlib.util import find_spec
from typing import TYPE_CHECKING

from lse_cli.cli.arguments import Given, Selection, flag, input_paths, read_options, request_of, require
from lse_cli.cli.progress import progress
from lse_cli.cli.streams import Destination, commit_all, screen_of, write_lines_to_error
from lse_cli.errors import InputError, listing
from lse_cli.render import values
from lse_cli.render.formats import render
from lse_cli.render.screen import Screen, note_lines
from lse_cli.render.sheet import Style
from lse_cli.report import Note, Report

if TYPE_CHECKING:
    from lse_cli.figure import Figure

VIOLATION = 3
_MALLOC_OPTIONS = {-8: 1, -3: 32 << 20, -1: 64 << 20}  # M_ARENA_MAX, M_MMAP_THRESHOLD, M_TRIM_THRESHOLD
_PLOT_FORMATS = (".png", ".svg", ".pdf")


def start_engine(threads: int | None) -> None:
    import ctypes

    import lse_cli.analyses.run  # noqa: F401
    from lse_cli.executor import use_threads

    use_threads(threads)
    if not gc.isenabled():
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()
    # By default glibc gives each thread a heap of its own, and faults in fresh pages for every block's arrays.
    if sys.platform == "linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        for parameter, value in _MALLOC_OPTIONS.items():
            set_option(parameter, value)


def _rendered(report: Report, selection: Selection, given: Given, screen: Screen) -> Iterable[str]:
    if selection.getters:
        return values.render(report, selection.getters)
    return render(report, selection.format, Style(given["digits"], given["level"], given.get("by")), screen)


def write_report(report: Report, selection: Selection, given: Given, destination: Destination) -> None:
    if selection.left_out:
        message = (
            f"The options ask for {listing(selection.left_out)}, which this output leaves out. "
            f"Add -t {selection.left_out[0]}."
        )
        report.notes.append(Note("not_shown", message))
    destination.write(_rendered(report, selection, given, screen_of(destination.is_standard)))
    if selection.getters or selection.format not in ("table", "json"):
        write_notes(report)


def write_notes(report: Report) -> None:
    write_lines_to_error(note_lines(report.notes, Screen()))


def _check_plot(given: Given, selection: Selection) -> None:
    path = given["plot"]
    require(
        path == "-" or path.lower().endswith(_PLOT_FORMATS),
        "--plot takes a .png, .svg or .pdf file, or - for the terminal.",
    )
    require(not given["by"], "--plot draws one analysis, so it cannot go with --by.")
    is_for_people = selection.format == "table" and not selection.getters and given.get("save") != "-"
    require(
        path != "-" or given["output"] or is_for_people,
        "--plot - would be mixed into the output. Send that elsewhere with -o.",
    )
    if not find_spec("matplotlib") or (path == "-" and not find_spec("plotext")):
        raise InputError("--plot needs the plot extra. In the project's folder, run: pip install '.[plot]'")


def _drawn(figure: Figure, path: str) -> str | bytes:
    if path == "-":
        from lse_cli.render import terminal_plot

        return terminal_plot.render(figure.panels[0], screen_of(is_standard=True))
    from lse_cli.render import plot

    return plot.render(figure, path[-3:].lower())


def open_destinations(given: Given, inputs: Sequence[str], stack: ExitStack) -> dict[str, Destination]:
    destinations, taken = {}, list(inputs)
    for name in ("output", "save", "plot"):
        if name == "output" or given.get(name) is not None:
            require(given[name] != "", f"{flag(name)} needs a file name.")
            destinations[name] = stack.enter_context(closing(Destination(given[name], flag(name), taken)))
            taken += [] if destinations[name].is_standard else [given[name]]
    return destinations


def analyse(command: str, given: Given, shown: Sequence[str], others: Sequence[str]) -> int:
    """Run one of the commands that take a formula."""
    request, options = request_of(command, given), read_options(given)
    selection = Selection.of(given, shown, others)
    paths = input_paths(given, f"lse {command} '{given['formula']}'")
    if given["plot"] is not None:
        _check_plot(given, selection)
    with ExitStack() as stack:
        destinations = open_destinations(given, [*paths, *filter(None, [request.rival])], stack)
        start_engine(given["threads"])
        from lse_cli.analyses import run
        from lse_cli.reader.files import Files

        output, save, plot = destinations["output"], destinations.get("save"), destinations.get("plot")
        is_model_only = bool(save and save.is_standard)
        files = Files(paths, options, request.typed_columns)
        with progress(files):
            tables = [] if is_model_only else selection.tables
            result = run.analyse(request, files, tables, selection.is_default, saves=bool(save), plots=bool(plot))
        report = result.report

        is_refused = report.has_violation and not given.get("exit_zero")
        if is_refused:
            output = Destination(None, "--output", ())
        extras: list[tuple[Destination, str | bytes]] = [(save, result.saved or "")] if save else []
        if plot and result.figure:
            extras.append((plot, _drawn(result.figure, given["plot"])))
        for destination, content in extras:
            if not destination.is_standard:
                destination.write([content])
        if is_model_only:
            write_notes(report)
        else:
            write_report(report, selection, given, output)
        for destination, content in extras:
            if destination.is_standard:
                destination.write([content])
        commit_all([*(destination for destination, _ in extras), output])
    return VIOLATION if is_refused else 0
