"""The program as a process: pipes, signals, terminals and Make."""

import os
import pty
import re
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pytest
from conftest import PROGRAM, SAMPLES, process

OXYGEN = SAMPLES / "oxygen.csv"
LSE = shlex.join(PROGRAM)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Several blocks."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("large") / "large.csv"
    rows = np.column_stack([rng.normal(size=(130_000, 3)), rng.integers(0, 50, 130_000)])
    np.savetxt(path, rows, "%.17g", ",", header="y,x,z,g", comments="")
    return path


def shell(line):
    return subprocess.run(["bash", "-c", line], capture_output=True, text=True, timeout=60)


def hear_interrupts():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a test run in the background inherits them ignored


def on_terminal(*arguments, feed=None, **environment):
    """All that the program writes when its output and errors go to a terminal. `feed` writes its input."""
    controller, terminal = pty.openpty()
    settings = {"TERM": "xterm", "COLUMNS": "80", "NO_COLOR": "", "LC_ALL": "C.UTF-8"} | environment
    stdin = subprocess.PIPE if feed else terminal
    with subprocess.Popen(
        [*PROGRAM, *map(str, arguments)], stdin=stdin, stdout=terminal, stderr=terminal, env=os.environ | settings
    ) as child:
        os.close(terminal)
        written = feed(child, controller) if feed else b""
        with suppress(OSError):
            while data := os.read(controller, 65536):
                written += data
    os.close(controller)
    return written.decode()


@pytest.mark.parametrize(
    "command",
    [
        ["fit", "y ~ x + log(abs(z))", "--cluster", "g", "--weights", "1/x^2"],
        ["blue-check", "y ~ x", "--order", "z", "--exit-zero"],
    ],
)
def test_output_is_the_same_from_a_file_or_a_pipe_on_any_threads(large, command):
    from_file = process(*command, large, "-f", "json", "--threads", 1)
    from_pipe = process(*command, "-f", "json", "--threads", 4, input=large.read_bytes())
    assert from_file.returncode == 0 and from_file.stdout == from_pipe.stdout


def test_a_closed_pipe_is_silent(large):
    done = shell(f"{LSE} fit 'y ~ x' {large} -t observations | head -1")
    assert done.stdout.startswith("y,x,z,g,row") and done.stderr == ""


def test_process_substitution_and_dev_stdout_work_as_files():
    done = shell(
        f"{LSE} fit 'time ~ oxy' <(gzip -c {OXYGEN}) --get n -o /dev/stdout; "
        f"{LSE} fit 'time ~ oxy' {OXYGEN} --get n -o >(cat)"
    )
    assert done.stdout == "24\n24\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_the_old_output_and_nothing_else(large, tmp_path, number):
    target = tmp_path / "out.txt"
    target.write_text("old")
    command, environment = [*PROGRAM, "fit", "y ~ x + z", "-o", target], os.environ | {"TMPDIR": str(tmp_path)}

    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, env=environment, preexec_fn=hear_interrupts
    ) as child:
        child.stdin.write(large.read_bytes())
        child.stdin.flush()
        child.send_signal(number)
        assert child.wait(10) == -number and child.stderr.read() == b""
    assert os.listdir(tmp_path) == ["out.txt"] and target.read_text() == "old"


def test_an_interrupt_stops_a_loop_of_the_shell(large):
    loop = f"for turn in 1 2; do {LSE} fit 'y ~ x'; echo went on; done"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(["bash", "-c", loop], **pipes, start_new_session=True, preexec_fn=hear_interrupts) as bash:
        bash.stdin.write(large.read_bytes())  # returns once lse is reading
        bash.stdin.flush()
        os.killpg(bash.pid, signal.SIGINT)  # as a terminal does
        assert bash.communicate(timeout=30) == (b"", b"")


def test_a_full_disk_gives_one_line_and_keeps_the_old_output(large, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    target = tmp_path / "out.txt"
    target.write_text("old")
    for data, words in (([OXYGEN], "cannot write"), ([large] * 3, "TMPDIR")):
        done = process(
            "fit",
            "time ~ oxy" if data == [OXYGEN] else "y ~ x + z",
            *data,
            "-o",
            target,
            preexec_fn=limit_files,
            text=True,
        )
        assert done.returncode == 1 and words in done.stderr and done.stderr.count("\n") == 1
    assert os.listdir(tmp_path) == ["out.txt"] and target.read_text() == "old"


def test_a_bad_output_is_found_before_the_read(lse, table, tmp_path):
    assert "cannot write" in lse.error("fit", "y ~ x", "absent.csv", "-o", tmp_path / "no" / "out.txt")
    data = table(y=[1, 2], x=[1, 2])
    (tmp_path / "link.csv").symlink_to(data)
    assert "also an input" in lse.error("fit", "y ~ x", data, "-o", tmp_path / "link.csv", status=2)


def test_replacing_an_output_keeps_its_link_and_its_permissions(lse, tmp_path):
    target, link = tmp_path / "private.txt", tmp_path / "link.txt"
    target.touch(0o600)
    link.symlink_to(target)
    lse("fit", "time ~ oxy", OXYGEN, "--get", "n", "-o", link)
    assert link.is_symlink() and target.read_text() == "24\n" and target.stat().st_mode & 0o777 == 0o600


def test_colour_only_on_a_terminal_and_ascii_where_it_is_needed():
    command = "fit", "time ~ oxy", OXYGEN
    assert "\x1b[1m" in on_terminal(*command)
    plain = on_terminal(*command, NO_COLOR="1", LC_ALL="C")
    assert plain.isascii() and not re.search(r"\x1b\[[0-9;]*m", plain) and "R^2" in plain
    ascii_locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert process(*command, env=ascii_locale).stdout == process(*command).stdout


def test_a_narrow_terminal_gets_every_number_whole():
    narrow = on_terminal("fit", "time ~ oxy", OXYGEN, COLUMNS="40", NO_COLOR="1")
    assert max(map(len, narrow.splitlines())) <= 40
    wide = process("fit", "time ~ oxy", OXYGEN, text=True).stdout
    assert set(narrow.replace("─", "").split()) == set(wide.replace("─", "").split())


def test_a_terminal_for_input_gets_a_hint_and_not_a_hang():
    assert "name a file" in on_terminal("fit", "y ~ x")


def test_a_slow_input_shows_progress_on_a_terminal(large):
    def feed(child, controller):
        child.stdin.write(large.read_bytes())
        child.stdin.flush()
        seen, deadline = b"", time.monotonic() + 30
        while b"Reading" not in seen and time.monotonic() < deadline:
            seen += os.read(controller, 65536)
        child.stdin.close()
        return seen

    written = on_terminal("fit", "y ~ x", feed=feed)
    assert "Reading" in written and "Coefficients" in written


def test_help_and_usage_errors_load_no_heavy_library():
    for arguments in (["fit", "--help"], ["fit", "y ~ x +", "data.csv"]):
        imports = subprocess.run(
            [sys.executable, "-X", "importtime", *PROGRAM[1:], *arguments], capture_output=True, text=True
        ).stderr
        assert "click" in imports and not any(name in imports for name in ("numpy", "pandas", "rich", "scipy"))


@pytest.mark.parametrize(
    ("words", "expected"), [("lse an", "anova2"), ("lse fit --clu", "--cluster"), ("lse anova1 -t we", "welch")]
)
def test_the_shell_can_complete_commands_options_and_tables(words, expected):
    environment = {"_LSE_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(len(words.split()) - 1)}
    assert expected in process(env=os.environ | environment, text=True).stdout


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_the_sample_makefile_runs_and_stops_at_a_bad_model(tmp_path):
    folder = shutil.copytree(SAMPLES, tmp_path / "sample_data", ignore=shutil.ignore_patterns("results"))
    command = ["make", "-C", folder, f"LSE={LSE}"]
    assert subprocess.run(command, capture_output=True).returncode == 0
    assert round(float((folder / "results" / "slope.txt").read_text()), 2) == -12.87
    assert (folder / "results" / "predictions.csv").read_text().count("\n") == 4
    shutil.rmtree(folder / "results")
    assert subprocess.run([*command, "FORMULA=time ~ oxy + I(2*oxy)"], capture_output=True).returncode != 0
    assert not os.listdir(folder / "results")
