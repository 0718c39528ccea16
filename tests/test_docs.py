"""Every command that the manual or --help shows is run, and must print what is shown."""

import os
import re
import shlex
import shutil
import subprocess

import pytest
from conftest import PROGRAM, ROOT, SAMPLES

from lse_cli.cli.main import lse as program
from lse_cli.tables.declaration import Kind, tables_of

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture
def shell(tmp_path):
    """Runs a line in a folder that has the sample data, with `lse` on the path."""
    shutil.copytree(SAMPLES, tmp_path / "sample_data")
    launcher = tmp_path / "lse"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join(PROGRAM)} "$@"\n')
    launcher.chmod(0o755)
    settings = {"cwd": tmp_path, "env": os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}, "encoding": "utf-8"}
    return lambda line: subprocess.run(
        ["bash", "-c", line], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **settings
    )


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name)
def test_commands_print_what_the_page_shows(shell, page):
    for block in blocks(page, "console"):
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            assert shell(command).stdout == shown, command


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_the_makefile_of_the_recipes_builds_its_targets(shell, tmp_path):
    [makefile] = blocks(ROOT / "docs" / "recipes.md", "make")
    (tmp_path / "Makefile").write_text(makefile)
    assert shell("make").returncode == 0
    assert "\\toprule" in (tmp_path / "table.tex").read_text() and (tmp_path / "fit.pdf").exists()


@pytest.mark.parametrize("command", ["", *program.commands])
def test_help_opens_with_examples_that_run(lse, shell, command):
    examples = lse(*command.split(), "--help").out.split("\n\n")[1].splitlines()
    assert len(examples) >= 3
    for example in examples:
        assert example.startswith("  lse ") and shell(example).returncode == 0, example


def test_the_manual_names_every_option_and_every_field_of_every_table():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    options = {option.opts[-1] for command in program.commands.values() for option in command.params}
    assert {option for option in options if option.startswith("--") and option not in manual} <= {"--output"}
    lines = (ROOT / "docs" / "output.md").read_text("utf-8").splitlines()
    schemas = {name: spec.schema for kind in Kind for name, spec in tables_of(kind).items()}
    for name, schema in schemas.items():
        [row] = (line for line in lines if re.match(rf"\| \**{name}\b", line))
        row = row.replace("*inference*", "estimate std_error statistic p_value conf_low conf_high")
        assert set(schema.fields) <= set(re.findall(r"\w+", row)), name
