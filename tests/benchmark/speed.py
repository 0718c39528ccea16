"""Time whole processes, interleaved, and print a Markdown table. `run` installs the peers and calls this."""

import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
LSE = str(Path(sys.executable).with_name("lse"))


def measure(command, folder, piped=None):
    """Seconds, and peak memory in MB. GNU time reports it, since a child forked from here would inherit this peak."""
    feeder = subprocess.Popen(["cat", piped], stdout=subprocess.PIPE) if piped else None
    report = folder / "peak"
    start = time.perf_counter()
    done = subprocess.run(
        ["time", "-f", "%M", "-o", report, *command],
        cwd=folder,
        stdin=feeder.stdout if feeder else subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"{shlex.join(map(str, command[:8]))} failed: {done.stderr.decode()[-500:]}")
    return seconds, int(report.read_text()) * 1.024 / 1000


def paths_of(workload, folder, options):
    import files
    from workloads import FILES

    table, rows, sizes, settings = FILES[workload.file]
    path = folder / workload.file
    if not path.exists():
        settings = settings | ({"parts": round(settings["parts"] * options.scale)} if "parts" in settings else {})
        files.make(path, options.seed, table, round(rows * options.scale), *sizes, **settings)
        os.sync()
    return sorted(map(str, path.iterdir())) if path.is_dir() else [str(path)]


def commands(workload, paths, folder, options):
    subject = workload.formula
    if workload.command == "predict":
        subject = "saved.json"
        measure([LSE, "fit", workload.formula, *paths, "--save", subject], folder)
    found = {"lse": [LSE, workload.command, subject, *([] if workload.is_piped else paths), *workload.options.split()]}
    for peer, job in workload.peers.items():
        if job == "mlr":
            line = f"mlr --csv filter '$x1 > -1000' {shlex.join(paths)} | {shlex.join([LSE, 'fit', subject])}"
            found |= {} if options.alone else {peer: ["sh", "-c", line]}
        elif not options.alone:
            program = [options.python, HERE / "peer.py"]
            if peer == "fixest" or peer.startswith("R "):
                program = [options.fixest if peer == "fixest" else "Rscript", HERE / "peer.R"]
            found[peer] = [*program, job, workload.formula, *paths]
    return found


def main():
    from workloads import SUITES

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=["main"], help=", ".join(SUITES))
    parser.add_argument("-k", default="", metavar="TEXT", help="only workloads whose name holds TEXT")
    parser.add_argument("--seed", type=int, default=int(time.time()), help="by default, a fresh one")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    parser.add_argument("--keep", action="store_true", help="keep the files, to use again with --seed")
    parser.add_argument("--folder", type=Path, default=Path(".benchmark"))
    parser.add_argument("--python", default=sys.executable, help="the Python that has the peers")
    parser.add_argument("--fixest", default="Rscript", help="the Rscript that has fixest")
    options = parser.parse_args()
    folder = (options.folder / f"data-{options.seed}-{options.scale:g}").resolve()
    folder.mkdir(parents=True, exist_ok=True)

    print(
        f"Seed {options.seed}, median of {options.repeat}.\n\n| Workload | lse | Memory | Peer's time over "
        "lse's |\n|---|--:|--:|---|"
    )
    for workload in (each for suite in options.suites for each in SUITES[suite] if options.k in each.name):
        paths = paths_of(workload, folder, options)
        programs = commands(workload, paths, folder, options)
        runs = {name: [] for name in programs}
        for _ in range(options.repeat):
            for name, command in programs.items():
                runs[name].append(measure(command, folder, paths[0] if workload.is_piped else None))
        peaks = {name: max(memory for _, memory in results) for name, results in runs.items()}
        seconds = {name: statistics.median(time for time, _ in results) for name, results in runs.items()}
        own = seconds.pop("lse")
        ratios = ", ".join(
            f"{name} {other / own:.2f}×" + f" ({peaks[name]:.0f} MB)" * ("|" in workload.formula)
            for name, other in seconds.items()
        )
        print(f"| {workload.name} | {own:.2f} s | {peaks['lse']:.0f} MB | {ratios} |", flush=True)
    if not options.keep:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
