"""Outputs that fail or are no ordinary files, the environment, and slips on the command line."""

import os
import shlex
import subprocess
import sys

import pytest
from conftest import PROGRAM, SAMPLES, process

from lse_cli.api.destination import Destination, commit_all
from lse_cli.errors import InputError

FIT = "fit", "time ~ oxy", str(SAMPLES / "oxygen.csv")
needs_full_device = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


def python(code, **environment):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | environment)
    assert done.stderr == ""
    return done.stdout


@needs_full_device
@pytest.mark.parametrize("arguments", [["--help"], ["fit", "--help"], ["--version"]])
def test_help_that_cannot_be_written_gives_one_line(arguments):
    with open("/dev/full", "w") as full:
        done = process(*arguments, capture_output=False, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "lse: cannot write standard output: No space left on device.\n")


@pytest.mark.parametrize(("name", "number"), [("/dev/stderr", 2), ("/dev/fd/3", 3), ("link", 2)])
def test_a_stream_is_written_to_and_its_file_is_not_replaced(tmp_path, name, number):
    (tmp_path / "link").symlink_to("/dev/stderr")
    command = shlex.join([*PROGRAM, *FIT, "--get", "n", "-o", name])
    line = f"{{ echo before >&{number}; {command}; echo after >&{number}; }} {number}>log"
    subprocess.run(["bash", "-c", line], cwd=tmp_path, check=True)
    assert (tmp_path / "log").read_text() == "before\n24\nafter\n"


def test_a_stream_that_the_shell_did_not_open_is_not_taken_for_another_output(tmp_path):
    done = process(*FIT, "-o", tmp_path / "out.txt", "--save", "/dev/fd/3", text=True)
    assert done.returncode == 1 and "cannot write /dev/fd/3" in done.stderr and not os.listdir(tmp_path)


@pytest.mark.parametrize(("name", "advice"), [("a.docx", ".html"), ("a.XLSX", ".csv"), ("a.pdf", "--plot")])
def test_a_kind_of_file_that_cannot_be_written_is_refused(lse, tmp_path, name, advice):
    assert advice in lse.error(*FIT, "-o", tmp_path / name, status=2)
    assert advice in lse.error(*FIT, "-o", tmp_path / name, "-f", "csv", status=2)
    assert not os.listdir(tmp_path)


@needs_full_device
def test_a_report_that_cannot_be_written_leaves_the_saved_model(lse, tmp_path):
    (tmp_path / "model.json").write_text("old")
    assert "cannot write" in lse.error(*FIT, "--save", tmp_path / "model.json", "-o", "/dev/full")
    assert (tmp_path / "model.json").read_text() == "old"


def test_if_the_last_file_cannot_take_its_name_the_others_are_as_they_were(tmp_path):
    (tmp_path / "old").write_text("old")
    destinations = [Destination(str(tmp_path / name), "-o", []) for name in ("old", "new", "last")]
    for destination in destinations:
        destination.write(["written"])
    (tmp_path / "last").mkdir()
    with pytest.raises(InputError, match="cannot write"):
        commit_all(destinations)
    assert sorted(os.listdir(tmp_path)) == ["last", "old"] and (tmp_path / "old").read_text() == "old"


def test_several_outputs_leave_no_other_file(lse, tmp_path):
    (tmp_path / "model.json").write_text("old")
    assert lse(*FIT, "--save", tmp_path / "model.json", "-o", tmp_path / "out.txt").status == 0
    assert sorted(os.listdir(tmp_path)) == ["model.json", "out.txt"] and (tmp_path / "model.json").read_text() != "old"


@pytest.mark.parametrize("target", ["plot.svg", "-"])
def test_plots_ignore_the_backend_of_a_notebook(tmp_path, target):
    environment = os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    done = process(*FIT, "--plot", target, cwd=tmp_path, env=environment)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_caller_keeps_its_backend_and_its_environment():
    code = "import lse_cli.render.plot, matplotlib, os; print(os.environ['MPLBACKEND'], matplotlib.get_backend())"
    assert python(code, MPLBACKEND="svg") == "svg svg\n"


def test_openmp_is_held_to_one_thread():
    code = """
import os
from lse_cli.cli import main
main.run = lambda arguments: print(os.environ["OMP_NUM_THREADS"]) or 0
main.main()"""
    assert python(code, OMP_NUM_THREADS="8") == "1\n"


def test_the_program_starts_without_the_signals_of_posix():
    code = """
import signal, sys
from lse_cli.cli import main
del signal.SIGHUP, signal.SIGPIPE
sys.platform = "win32"
main.run = lambda arguments: print("ran") or 0
main.main()"""
    assert python(code) == "ran\n"


def test_two_values_for_an_option_that_takes_one_are_refused(lse):
    assert "--by takes one value, but was given 'a' and 'b'" in lse.error(*FIT, "--by", "a", "--by=b", status=2)
    assert "--output" in lse.error(*FIT, "-o", "a", "--output", "b", status=2)
    assert lse(*FIT, "--se", "hc1", "--se", "HC1").out == lse(*FIT, "--se", "hc1").out


def test_options_that_a_makefile_overrides_keep_the_last(lse):
    first = "--level", "0.5", "--digits", "2", "-f", "csv", "--threads", "2"
    last = "--level", "0.9", "--digits", "6", "-f", "markdown", "--threads", "1"
    assert lse(*FIT, *first, *last) == lse(*FIT, *last)


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("--robust", "Use --se hc1 for Stata's robust errors, or --se hc3."),
        ("--subset=x>1", "--where 'age >= 18'"),
        ("--absorb", "'y ~ x | firm'"),
        ("--weight", "Did you mean --weights? See"),
        ("--tset", "Did you mean --test? See"),
        ("--no_header", "Did you mean --no-header? See"),
        ("--simulate", "--simulate belongs to lse blue-check."),
        ("--verbose", "here. See lse fit --help."),
        ("--outlier", "here. See lse fit --help."),
    ],
)
def test_an_unknown_option_gets_advice_only_if_it_is_likely_to_help(lse, typed, advice):
    assert advice in lse.error(*FIT, typed, status=2)


def test_advice_says_which_commands_can_follow_it(lse):
    assert "--se belongs to lse fit" in lse.error("anova1", "y ~ g", "--robust", status=2)
