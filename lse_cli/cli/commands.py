"""click's commands and options, with help in groups, and plain answers to a slip of the hand."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import click

from lse_cli.api.destination import failing_to_write
from lse_cli.cli.habits import advice_on
from lse_cli.errors import shorten

# A Makefile may set these for every rule and again for one. They never change which model is fitted.
_LAST_ONE_COUNTS = ("level", "digits", "format", "threads")


class GroupedOption(click.Option):
    """An option under a heading of --help. If it takes one value, it refuses a second, which click would let win."""

    def __init__(self, *arguments: Any, group: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.group = group
        self._refuses_repeats = not (self.multiple or self.is_flag or self.name in _LAST_ONE_COUNTS)

    def get_help_extra(self, ctx: click.Context) -> click.types.OptionHelpExtra:
        return {}  # the help text gives defaults and ranges in words

    def add_to_parser(self, parser: Any, ctx: click.Context) -> None:
        if self._refuses_repeats:
            parser.add_option(obj=self, opts=self.opts, dest=self.name, action="append", nargs=self.nargs)
        else:
            super().add_to_parser(parser, ctx)

    def handle_parse_result(
        self, ctx: click.Context, opts: Mapping[str, Any], args: list[str]
    ) -> tuple[Any, list[str]]:
        if self._refuses_repeats and self.name in opts:
            first, *others = opts[self.name]
            for other in others:
                if not ctx.resilient_parsing and self.type_cast_value(ctx, other) != self.type_cast_value(ctx, first):
                    values = f"'{shorten(first)}' and '{shorten(other)}'"
                    raise click.UsageError(f"{self.opts[-1]} takes one value, but was given {values}", ctx)
            opts = {**opts, self.name: first}
        return super().handle_parse_result(ctx, opts, args)


class GroupedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, GroupedOption) and (record := parameter.get_help_record(ctx)):
                groups.setdefault(parameter.group, []).append(record)
        for name, records in groups.items():
            with formatter.section(name):
                formatter.write_dl(records, col_max=24)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _plain_failures(ctx):
            return super().parse_args(ctx, args)


class Program(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _plain_failures(ctx):
            return super().parse_args(ctx, args)


@contextmanager
def _plain_failures(ctx: click.Context) -> Iterator[None]:
    try:
        with failing_to_write("standard output"):  # --help and --version print while they are parsed
            yield
    except click.NoSuchOption as error:
        program = ctx.find_root().command
        commands = program.commands if isinstance(program, click.Group) else {}
        elsewhere = {name: _option_names(command, ctx) for name, command in commands.items()}
        advice = advice_on(error.option_name, _option_names(ctx.command, ctx), elsewhere)
        raise click.UsageError(f"there is no option {shorten(error.option_name)} here. {advice}", ctx) from None


def _option_names(command: click.Command, ctx: click.Context) -> list[str]:
    return [name for parameter in command.get_params(ctx) for name in parameter.opts if name.startswith("-")]
