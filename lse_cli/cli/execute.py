"""What every command does: check the outputs, call its function, and only then write."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from lse_cli.api.commands import Command, Job
from lse_cli.api.destination import Destination, commit_all, open_destinations
from lse_cli.api.functions import run
from lse_cli.api.options import require
from lse_cli.api.result import Result
from lse_cli.cli.progress import progress
from lse_cli.cli.startup import import_pandas_alone
from lse_cli.cli.streams import is_terminal, screen_of, write_lines_to_error
from lse_cli.errors import UsageError, listing
from lse_cli.render import values
from lse_cli.render.formats import format_of_file, plot_format, render
from lse_cli.render.screen import Screen, note_lines
from lse_cli.report import Note, Report, Schema

Given = Mapping[str, Any]

VIOLATION = 3
_FOR_THE_COMMAND_LINE = ("formula", "model", "files", "table", "format", "get", "output", "exit_zero")


def keywords_of(given: Given) -> dict[str, Any]:
    """For the command's function. It keeps a model or a figure in its result, and the files are written here."""
    keywords = {name: value for name, value in given.items() if name not in _FOR_THE_COMMAND_LINE}
    return keywords | {name: given[name] is not None for name in ("save", "plot") if name in given}


def input_paths(given: Given, example: str) -> list[str]:
    require(given["files"] or not is_terminal(sys.stdin), f"name a file or pipe one in, as in: {example} data.csv")
    return list(given["files"]) or ["-"]


@dataclass(frozen=True)
class Output:
    """Which tables to show, and how."""

    tables: list[str] | None  # None for the default report
    format: str
    getters: list[values.Getter]
    left_out: list[str]  # asked for by an option, but not shown

    @staticmethod
    def of(given: Given, schemas: Mapping[str, Schema], default: Sequence[str], asked: Sequence[str] = ()) -> Output:
        chosen = list(dict.fromkeys(given["table"]))
        searched = {name: schemas[name] for name in chosen or schemas}
        getters = [values.Getter.parse(text, searched, asked, bool(given.get("by"))) for text in given["get"]]
        if getters:
            require(not given["format"], "--get prints bare values, so it cannot go with --format.")
            chosen = list(dict.fromkeys(name for getter in getters for name in getter.tables))
        shown = chosen or list(default)
        by_ending = format_of_file(given["output"])
        format = (
            given["format"] or by_ending or ("csv" if len(shown) == 1 and schemas[shown[0]].is_per_row else "table")
        )
        if format in ("csv", "tsv") and not getters:
            require(
                len(chosen) < 2, f"{format} holds one table, not {listing(chosen)}. Use -f json, or one -t at a time."
            )
            chosen = shown = shown[:1]
        served = {*shown, "means"} if "comparisons" in shown else shown  # --means also says what to compare
        return Output(chosen or None, format, getters, [name for name in asked if name not in served])

    def write(self, result: Result, destination: Destination) -> None:
        report, screen = result.report, screen_of(destination.is_standard)
        if self.left_out:
            message = (
                f"The options ask for {listing(self.left_out)}, which this output leaves out. "
                f"Add -t {self.left_out[0]}."
            )
            report.notes.append(Note("not_shown", message))
        if self.getters:
            parts: Iterable[str] = values.render(report, self.getters, names_groups=screen.width is not None)
        else:
            parts = render(report, self.format, result.style, screen)
        destination.write(parts)
        if self.getters or self.format not in ("table", "json"):
            _write_notes(report)


def _write_notes(report: Report) -> None:
    write_lines_to_error(note_lines(report.notes, Screen()))


def _check_formula_argument(command: Command, text: str, paths: Sequence[str]) -> None:
    """Slips that the shell or the order of the arguments makes."""
    if "~" in text and not os.path.isfile(text):
        return
    if formula := next((path for path in paths if "~" in path and not os.path.exists(path)), None):
        require(formula != "~", "the formula must be one argument. Put it in quotes, as in 'y ~ x'.")
        raise UsageError(f"the formula comes before the file: lse {command.name} '{formula}' {text}")
    require(
        os.path.expanduser("~") not in paths, "the shell has replaced the ~. Put the formula in quotes, as in 'y ~ x'."
    )
    require(not os.path.isfile(text), f"the formula is missing: lse {command.name} 'y ~ x' {text}")


def _check_standard_output(given: Given, output: Output, standard: Collection[str]) -> None:
    """`standard` are the options whose destination is standard output, under whatever name."""
    if "save" in standard:
        for name in ("table", "get", "output", "estimate", "test", "against", "type", "means", "at", "compare"):
            require(not given[name], f"--save - prints the model instead of the report, so --{name} has no place.")
    is_for_people = output.format == "table" and not output.getters and "save" not in standard
    require(
        "plot" not in standard or "output" not in standard or is_for_people,
        "--plot - would be mixed into the output. Send that elsewhere with -o.",
    )


def _drawn(result: Result, format: str) -> str | bytes:
    assert result.figure
    if format == "terminal":
        from lse_cli.render import terminal_plot

        return terminal_plot.render(result.figure.panels[0], screen_of(is_standard=True))
    from lse_cli.render import plot

    return plot.render(result.figure, format)


def analyse(command: Command, given: Given) -> int:
    """Run one of the commands that take a formula."""
    _check_formula_argument(command, given["formula"], given["files"])
    keywords = keywords_of(given)
    job = Job.of(command, given["formula"], keywords | {"tables": given["table"] or None})
    output = Output.of(
        given, {name: spec.schema for name, spec in job.searched_tables.items()}, job.default_tables, job.asked_tables
    )
    paths = input_paths(given, f"lse {command.name} '{given['formula']}'")
    require(given.get("rival") != "-" or "-" not in paths, "standard input can be read only once.")
    picture_format = plot_format(given["plot"]) if given["plot"] is not None else ""
    with ExitStack() as stack:
        files = {name: given[name] for name in ("save", "plot") if given.get(name) is not None}
        destinations = open_destinations(
            {"output": given["output"], **files}, [*paths, *filter(None, [given.get("rival")])], stack
        )
        report_to, save, plot = destinations["output"], destinations.get("save"), destinations.get("plot")
        _check_standard_output(given, output, [name for name, each in destinations.items() if each.is_standard])
        is_model_only = bool(save and save.is_standard)
        if is_model_only:
            output = replace(output, tables=[])
        with progress():
            import_pandas_alone()
            result = run(job.with_tables(output.tables), paths)

        is_refused = result.has_violation and not given.get("exit_zero")
        if is_refused:
            report_to = Destination(None, "--output", ())
        extras: list[tuple[Destination, str | bytes]] = [(save, result.model or "")] if save else []
        extras += [(plot, _drawn(result, picture_format))] if plot else []
        for destination, content in extras:
            if not destination.is_standard:
                destination.write([content])
        if is_model_only:
            _write_notes(result.report)
        else:
            output.write(result, report_to)
        for destination, content in extras:
            if destination.is_standard:
                destination.write([content])
        commit_all([*(destination for destination, _ in extras), report_to])
    return VIOLATION if is_refused else 0
