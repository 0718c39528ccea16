"""Feed the real command mutated input and report any traceback, warning, hang or malformed error.

python tests/fuzz.py formula|reader|awkward|model|options|table|conditions|designs|saved [SECONDS] [FIRST_SEED]
Each finding belongs in test_fuzz.py.
"""

import gzip
import json
import os
import random
import re
import signal
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import pytest
from awkward import disagreement
from fuzz_models import MODEL_TARGETS
from fuzz_table import table
from reading import use_small_blocks

from lse_cli.cli.main import run
from lse_cli.model.saved import checksum

SAMPLES = Path(__file__).parent.parent / "sample_data"
CARS = str(SAMPLES / "cars.csv")
TOKENS = [
    *"~+-*/:^().,`=[] \\\n\0é",
    "**",
    "mpg",
    "wt",
    "hp",
    "cyl",
    "am",
    "model",
    "0",
    "1",
    "2",
    "99",
    "1e300",
    "1e-300",
    ".5",
]
TOKENS += [
    "I(",
    "log(",
    "exp(",
    "abs(",
    "factor(",
    "poly(",
    "center(",
    "scale(",
    "offset(",
    ", 3)",
    ", raw=TRUE)",
    "(Intercept)",
]
PIECES = [
    *(bytes([byte]) for byte in b',;\t| "\n\r\0.-#e%$\xff\x1b9'),
    b"\r\n",
    b'""',
    b"NA",
    b"inf",
    b"Total",
    b"```",
    b"sep=;\n",
    b"y,x,g,note\n",
    b"kg,m,,\n",
    b"# wet\n",
    b'\\"',
    b"\0" * 5,
    b"\x1a",
    b"(2.5)",
    b"2020Q1",
    b"1/2/68",
]
PIECES += [
    b"1,234",
    b"1e999",
    b"1e-320",
    b"9" * 25,
    b"9" * 400,
    b"13/01/2024",
    b"2024-02-30",
    b"12:30",
    "€\ufeff\u2028２".encode(),
]
TABLES = [
    b'y,x,g,note\n1.5,2,a,ok\n2.5,3.25,b,"p, q"\n4,7,a,\n3,1,b,z\n9,8,c,z\n7,5,c,z\n',
    "Title;;\n\ny;x;g\n1,5 €;1.200,5;a\n2,5 €;30;b\n4 €;7;a\n3 €;1;b\n".encode(),
    b"y x g\n 1  2024-01-02 1\n 2  2024-03-02 2\n 5  2023-01-09 1\n 4  2024-07-30 2\n",
]


def expression(rng, depth=3):
    if not depth or rng.random() < 0.3:
        return rng.choice(["wt", "hp", "cyl", "am", "wt", "factor(cyl)", "factor(am)", "2", "0", "1", "."])
    inner = expression(rng, depth - 1)
    if rng.random() < 0.5:
        return inner + rng.choice("++-*/:^") + expression(rng, depth - 1)
    return rng.choice(
        [
            "({})",
            "I({})",
            "log({})",
            "exp({})",
            "abs({})",
            "scale({})",
            "center({})",
            "poly({}, 2)",
            "offset({})",
            "-{}",
        ]
    ).format(inner)


def mutated(rng, original, pieces):
    for _ in range(rng.randrange(4)):
        at = rng.randrange(len(original) + 1)
        original = (
            original[:at]
            + rng.choice([*pieces, original[:0], original[at // 2 : at]])
            + original[at + rng.choice([0, 0, 1, 1, 5, 40]) :]
        )
    return original


def formula(rng, folder):
    text = mutated(rng, expression(rng), TOKENS) if rng.random() < 0.5 else expression(rng)
    option = rng.choice([None, None, None, "left", "--estimate", "--test", "--constraint", "--weights", "--against"])
    if option in (None, "left"):
        return [
            rng.choice(["fit"] * 4 + ["anova1", "anova2", "blue-check"]),
            "--",
            f"{text} ~ wt" if option else f"mpg ~ {text}",
            CARS,
        ]
    return ["fit", "mpg ~ wt * hp + factor(cyl)", CARS, f"{option}={'~' * (option == '--against')}{text}"]


def reader(rng, folder):
    table = rng.choice(TABLES)
    data = mutated(rng, table + b"".join(table.splitlines(keepends=True)[-4:]) * rng.choice([0, 6]), PIECES)
    (folder / "data").write_bytes(mutated(rng, gzip.compress(data), PIECES) if rng.random() < 0.05 else data)
    command = rng.choice(
        [
            ["fit", "y ~ x + g"],
            ["fit", "y ~ ."],
            ["fit", "y ~ x", "-t", "observations"],
            ["anova1", "y ~ g"],
            ["anova1", "~ ."],
        ]
    )
    settings = [
        "--sep=;",
        "--sep=space",
        "--decimal=,",
        "--thousands=.",
        "--skip=1",
        "--skip-footer=1",
        "--na=",
        "--na=2",
        "--by=g",
    ]
    settings += ["--labels=merge", "--no-header", "--encoding=utf-16", "--encoding=cp1252", "--date-format=%d/%m/%Y"]
    settings += ["--fill", "--quotes=none", "--quotes=backslash", "--first-year=1950", "--date-format=x=%y"]
    return [*command, str(folder / "data"), *rng.sample(settings, rng.choice([0, 0, 1, 2]))]


def model(rng, folder):
    """Half of the files get a checksum that fits, so that the checks behind it are reached."""
    text = (Path(__file__).with_name("saved_models") / "version_1.json").read_text()
    content = json.loads(text)
    del content["checksum"]
    holder, key = content, rng.choice(list(content))
    while isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.8:
        holder, key = (
            holder[key],
            rng.choice(list(holder[key]) if isinstance(holder[key], dict) else range(len(holder[key]))),
        )
    others = [None, 0, -1, 1, 7, 10**30, 1e308, 1e-308, float("nan"), "", "x", "\ud800", "%Q", [], [[]], [1], {}, True]
    holder[key] = (
        mutated(rng, holder[key], TOKENS) if isinstance(holder[key], str) and rng.random() < 0.7 else rng.choice(others)
    )
    resealed = json.dumps(content | {"checksum": checksum(content)}).encode()
    (folder / "model").write_bytes(resealed if rng.random() < 0.5 else mutated(rng, text.encode(), PIECES))
    return ["predict", str(folder / "model"), CARS, "-f", rng.choice(["csv", "json", "table"])]


def options(rng, folder):
    """Tiny and degenerate data under random combinations of options."""
    rows = rng.choice([1, 2, 3, 4, 6, 9, 14, 30])
    pools = {
        name: rng.choice([[0], [1, 2], [0, 1, 1, 1, ""], [0.1, 0.2, 0.3, 7], range(99), [1e-9, 1, 1e9]])
        for name in "yxzw"
    }
    pools |= {name: rng.choice(["p", "pq", "pq", "pqr", "pqrst"]) for name in "abc"}
    lines = [",".join(pools), *(",".join(str(rng.choice(pool)) for pool in pools.values()) for _ in range(rows))]
    (folder / "data").write_text("\n".join(lines))
    general = [
        "y ~ x",
        "y ~ 1",
        "y ~ 0 + x",
        "y ~ x * a",
        "y ~ 0 + a + z",
        "log1p(y) ~ poly(x, 2) + z",
        "y ~ a * b",
        "y ~ a:x + offset(z)",
    ]
    shared = ["--by c", "-f latex", "-f markdown", "-f json", "-f json", "--estimate x", "--estimate a[q]", "--plot -"]
    modelled = [
        "--weights w",
        "--coding none",
        "--coding sum",
        "--constraint x=1",
        "--constraint (Intercept)=0",
        "--se hc1",
        "--se hc3",
    ]
    modelled += ["--cluster b", "--se hac --order z"]
    compared = [f"--compare {method}" for method in ("tukey", "games-howell", "holm", "dunnett")] + ["--test a[p]=a[q]"]
    command, formulas, choices = rng.choice(
        [
            (
                "fit",
                general,
                [
                    *modelled,
                    "--type 1",
                    "--type 3",
                    "-t vif -t moments -t covariance",
                    "-t observations",
                    "--against y~1",
                    "--test x=0",
                    "--save -",
                ],
            ),
            (
                "blue-check",
                general,
                [*modelled, "--order z", "--variance 1+w", "--rival-weights 1+w", "--simulate 5", "-t identities"],
            ),
            ("anova1", ["y ~ a", "~ y + x + z"], [*compared, "-t equal_variance"]),
            (
                "anova2",
                ["y ~ a * b", "y ~ a + b", "y ~ a / b"],
                [*compared, "--type 3", "-t means -t simple_effects -t nonadditivity"],
            ),
        ]
    )
    chosen = [*rng.sample(choices, rng.randrange(4)), *rng.sample(shared, rng.randrange(2))]
    return [command, rng.choice(formulas), str(folder / "data"), *" ".join(chosen).split()]


TARGETS = {target.__name__: target for target in (formula, reader, model, options, table, *MODEL_TARGETS)}


def fault_of(arguments, folder):
    """What went wrong, or None."""
    kept = os.dup(1), os.dup(2)
    with open(folder / "out", "w+b") as out, open(folder / "err", "w+b") as err, warnings.catch_warnings():
        warnings.simplefilter("error")
        os.dup2(out.fileno(), 1), os.dup2(err.fileno(), 2)
        try:
            status = run([word.replace("\0", "") for word in arguments])  # no shell can pass a NUL
        except Exception:
            return "".join(traceback.format_exc().splitlines(keepends=True)[-7:])
        finally:
            os.dup2(kept[0], 1), os.dup2(kept[1], 2), os.close(kept[0]), os.close(kept[1])
    output, message = (folder / "out").read_bytes(), (folder / "err").read_bytes()
    if status in (1, 2) and (output or not 1 <= message.count(b"\n") <= 2):
        return f"a malformed error: {message}"
    return (
        "a control character or NaN in the output"
        if b"\x1b" in output + message or re.search(rb'": -?(nan|inf)', output)
        else None
    )


def _hang(number, frame):
    raise TimeoutError("no answer in 20 seconds")


def main(target, seconds="60", first_seed="0"):
    signal.signal(signal.SIGALRM, _hang)
    end, seed, seen = time.monotonic() + float(seconds), int(first_seed), set()
    with tempfile.TemporaryDirectory() as name:
        while time.monotonic() < end:
            patch = pytest.MonkeyPatch()
            if seed % 2:  # every other run has blocks of a row or two
                use_small_blocks(patch.setattr, size=20)
            signal.alarm(20)
            if target == "awkward":  # it compares several readings, and so has no one command line
                arguments, fault = [], disagreement(random.Random(seed), Path(name))
            else:
                arguments = TARGETS[target](random.Random(seed), Path(name))
                fault = fault_of(arguments, Path(name))
            if fault and fault[:90] not in seen:
                seen.add(fault[:90])
                print(f"seed {seed}: {arguments}\n{fault}", flush=True)
            patch.undo()
            seed += 1
    print(f"{target}: {seed - int(first_seed):,} runs, {len(seen)} faults")
    sys.exit(bool(seen))


if __name__ == "__main__":
    main(*sys.argv[1:])
