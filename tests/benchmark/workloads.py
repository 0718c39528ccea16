"""What is timed. Each workload names a file, the arguments of lse, and the peers' jobs that do the same."""

from dataclasses import dataclass, field

import files

SIX = "y ~ x1 + x2 + x3 + x4 + x5 + x6"
THREE_WAY = "y ~ x1 + x2 | worker + firm + year"
MIXED = "y ~ x1 + x2 + log(x3) + a * x4 + c"

# name: the table, its rows and other sizes, and how it is written
FILES = {
    "tiny.csv": (files.numeric, 24, (1,), {}),
    "tall.csv": (files.numeric, 4_000_000, (12,), {}),
    "digits.csv": (files.numeric, 2_500_000, (8,), {"places": None}),
    "wide.csv": (files.numeric, 120_000, (250,), {"places": 4}),
    "mixed.csv": (files.mixed, 2_000_000, (), {}),
    "oneway.csv": (files.groups, 8_000_000, (10,), {}),
    "twoway.csv": (files.groups, 1_000_000, (12, 10), {}),
    "panel.csv": (files.panel, 2_000_000, (), {}),
    "six.csv": (files.numeric, 2_000_000, (6,), {}),
    "six.csv.gz": (files.numeric, 2_000_000, (6,), {}),
    "european.csv": (files.numeric, 2_000_000, (6,), {"is_european": True}),
    "parts": (files.numeric, 500_000, (6,), {"parts": 1000}),
    "quoted.csv": (files.quoted, 2_000_000, (), {}),
    "gaps.csv": (files.gaps, 2_000_000, (), {}),
    "sparse_use.csv": (files.numeric, 100_000, (499,), {}),
    "hundred.csv": (files.groups, 1_000_000, (100,), {}),
    "many_groups.csv": (files.groups, 2_000_000, (100_000,), {}),
    "answers_20.csv": (files.answers, 200_000, (20,), {}),
    "answers_16.csv": (files.answers, 5000, (16,), {}),
    "thirty.csv": (files.numeric, 3000, (30,), {}),
    "total.csv": (files.with_total, 5000, (200,), {}),
    "three_factors.csv": (files.factors, 1_000_000, (3, 5), {}),
    "ten_factors.csv": (files.factors, 100_000, (10, 5), {}),
    "visits.csv": (files.visits, 1000, (), {}),
    "tall.parquet": (files.numeric, 8_000_000, (12,), {}),
    "book.xlsx": (files.numeric, 100_000, (9,), {}),
    **{f"{kind}.csv": (files.workers, 2_000_000, (2, kind), {"places": 4}) for kind in ("random", "near", "chain")},
    "text_ids.csv": (files.workers, 2_000_000, (2, "random", True), {"places": 4}),
    "workers_20m.csv": (files.workers, 20_000_000, (2, "near"), {"places": 4}),
    "workers_wide.csv": (files.workers, 2_000_000, (50, "near"), {"places": 4}),
    "hard_5000.csv": (files.collinear, 5000, (999,), {}),
    **{f"dense_{width}.csv": (files.numeric, 50_000, (width - 1,), {}) for width in (1000, 2000)},
    **{f"hard_{width}.csv": (files.collinear, 50_000, (width - 1,), {}) for width in (1000, 2000)},
    **{f"factor_{width}.csv": (files.groups, 50_000, (width,), {}) for width in (1000, 2000)},
}


@dataclass
class Workload:
    name: str
    file: str
    formula: str
    options: str = ""
    peers: dict = field(default_factory=dict)  # the peer's name: its job
    command: str = "fit"
    is_piped: bool = False


def statsmodels(job="fit"):
    return {"statsmodels": job}


_R = {"R lm": "lm", "fixest": "fixest"}
_PANEL = {"fixest": "clustered", "pyfixest": "pyfixest"}
_ALL = {"polars-ds": "polars_ds"} | _R | statsmodels()

SUITES = {
    "main": [
        Workload("24 rows", "tiny.csv", "y ~ .", peers=_ALL),
        Workload("4M × 12, 3 decimals", "tall.csv", "y ~ .", peers=_ALL),
        Workload("2.5M × 8, 17 digits", "digits.csv", "y ~ .", peers=_ALL),
        Workload("120k × 250", "wide.csv", "y ~ .", peers=_ALL),
        Workload("2M, factors and text", "mixed.csv", MIXED, peers=_R),
        Workload("anova1, 8M", "oneway.csv", "y ~ a", "", {"R oneway.test": "oneway", "scipy": "f_oneway"}, "anova1"),
        Workload("anova2, 1M, 12 × 10", "twoway.csv", "y ~ a * b", "", {"R aov": "aov"}, "anova2"),
        Workload("4M × 12, from a pipe", "tall.csv", "y ~ .", is_piped=True),
        Workload("blue-check, 4M × 12", "tall.csv", "y ~ .", "--exit-zero", command="blue-check"),
        Workload("--where, 4M × 12", "tall.csv", "y ~ .", "--where x1>-1000", {"mlr piped into lse": "mlr"}),
        Workload("8M × 12, Parquet", "tall.parquet", "y ~ .", peers={"polars-ds": "polars_ds"}),
        Workload("100k × 10, xlsx", "book.xlsx", "y ~ .", peers=statsmodels()),
    ],
    "designs": [
        Workload("`.^2` of 20 yes/no, 200k", "answers_20.csv", "y ~ .^2", peers={"R lm": "lm"}),
        Workload("`.^3` of 16 yes/no, 5,000", "answers_16.csv", "y ~ .^3", peers={"R lm": "lm"}),
        Workload("anova table of `.^2` of 30, 3,000", "thirty.csv", "y ~ .^2", "-t anova", {"R car::Anova": "car"}),
        Workload("anova table of 200 and their total", "total.csv", "y ~ .", "-t anova"),
        Workload(
            "anova, 1M, 5 × 5 × 5, letters", "three_factors.csv", "y ~ a * b * c", "", {"R emmeans": "emmeans"}, "anova"
        ),
        Workload("anova, 100k, ten factors", "ten_factors.csv", "y ~ .", command="anova"),
        Workload(
            "anova, 200 subjects × 5 visits", "visits.csv", "y ~ arm * visit + Error(subject/visit)", command="anova"
        ),
    ],
    "panels": [
        Workload("worker", "random.csv", "y ~ x1 + x2 | worker", "--cluster worker", _PANEL),
        Workload("three, firms at random", "random.csv", THREE_WAY, "--cluster worker", _PANEL),
        Workload("three, moves to nearby firms", "near.csv", THREE_WAY, "--cluster worker", {"fixest": "clustered"}),
        Workload("three, a chain of firms", "chain.csv", THREE_WAY, "--cluster worker", {"fixest": "clustered"}),
        Workload("three, text IDs", "text_ids.csv", THREE_WAY, "--cluster worker", {"fixest": "clustered"}),
    ],
    "large-panels": [
        Workload("three, nearby, 20M rows", "workers_20m.csv", THREE_WAY, "--cluster worker"),
        Workload(
            "three, nearby, 50 predictors", "workers_wide.csv", "y ~ . | worker + firm + year", "--cluster worker"
        ),
    ],
    "features": [
        Workload("plain file", "six.csv", SIX, peers=statsmodels()),
        Workload("pipe", "six.csv", SIX, is_piped=True),
        Workload("gzip", "six.csv.gz", SIX, peers=statsmodels()),
        Workload("semicolons, decimal comma", "european.csv", SIX, peers=statsmodels()),
        Workload("1,000 small files", "parts", SIX, peers=statsmodels()),
        Workload("quoted text in every row", "quoted.csv", SIX, peers=statsmodels()),
        Workload("10% missing cells", "gaps.csv", SIX, peers=statsmodels()),
        Workload("3 columns of 500", "sparse_use.csv", "y ~ x7 + x400", peers=statsmodels()),
        Workload("plain fit, 6 of 12 columns", "panel.csv", SIX, peers=statsmodels()),
        Workload("--weights", "panel.csv", SIX, "--weights w", statsmodels("weights")),
        Workload("poly(x1, 3)", "panel.csv", "y ~ poly(x1, 3) + x2", peers=statsmodels()),
        *(
            Workload(f"--se hc{kind}", "panel.csv", SIX, f"--se hc{kind}", statsmodels(f"hc{kind}"))
            for kind in range(4)
        ),
        Workload("--cluster, 10,000", "panel.csv", SIX, "--cluster firm", statsmodels("firm")),
        Workload("--cluster, a million", "panel.csv", SIX, "--cluster person", statsmodels("person")),
        Workload("--se hac, out of order", "panel.csv", SIX, "--se hac --order t", statsmodels("hac")),
        Workload("--by, 1,000 groups", "panel.csv", SIX, "--by site", statsmodels("by")),
        Workload("--constraint", "panel.csv", SIX, "--constraint x1+x2=1"),
        Workload("--estimate, --test, --against", "panel.csv", SIX, "--estimate x1-x2 --test x1=x2 --against y~x1"),
        Workload("vif, covariance, moments", "panel.csv", SIX, "-t vif -t covariance -t moments", statsmodels("vif")),
        Workload("-t anova, type 3", "mixed.csv", "y ~ a * x4", "-t anova --type 3", statsmodels("anova")),
        Workload("observations, CSV", "six.csv", SIX, "-t observations", statsmodels("observations")),
        Workload("observations, JSON", "six.csv", SIX, "-t observations -f json", statsmodels("observations_json")),
        Workload("observations, TSV, --by", "panel.csv", SIX, "-t observations -f tsv --by site"),
        Workload("predict", "six.csv", SIX, "", statsmodels("predict"), "predict"),
        Workload("--save, --plot, LaTeX", "six.csv", SIX, "--save model.json --plot plot.png -f latex"),
        Workload("blue-check", "panel.csv", SIX, "--exit-zero", statsmodels("diagnose"), "blue-check"),
        Workload(
            "blue-check, every table",
            "panel.csv",
            SIX,
            "--exit-zero --cluster firm --order t --variance w --simulate 10 -t conditions -t rivals -t "
            "identities -t simulation",
            command="blue-check",
        ),
        Workload("anova1, 100 groups", "hundred.csv", "y ~ a", "-f markdown", {"scipy": "f_oneway"}, "anova1"),
        Workload(
            "--compare tukey, 4,950 pairs", "hundred.csv", "y ~ a", "--compare tukey", statsmodels("tukey"), "anova1"
        ),
        *(
            Workload(f"--compare {method}", "hundred.csv", "y ~ a", f"--compare {method}", command="anova1")
            for method in ("games-howell", "holm", "dunnett")
        ),
        Workload("equal_variance", "hundred.csv", "y ~ a", "-t equal_variance", {"scipy": "levene"}, "anova1"),
        Workload(
            "anova1, 100,000 groups",
            "many_groups.csv",
            "y ~ a",
            "-f json",
            {"R oneway.test": "oneway", "scipy": "f_oneway"},
            "anova1",
        ),
        Workload(
            "anova2, other tables",
            "twoway.csv",
            "y ~ a * b",
            "-t means -t simple_effects -t nonadditivity",
            command="anova2",
        ),
    ],
    "columns": [
        Workload("1,000 ill-conditioned, 5,000 rows", "hard_5000.csv", "y ~ .", peers={"R lm": "lm"}),
        *(
            Workload(
                f"{width:,} {label}",
                f"{kind}_{width}.csv",
                "y ~ a" if kind == "factor" else "y ~ .",
                peers={"R lm": "lm"},
            )
            for width in (1000, 2000)
            for kind, label in (("dense", "dense"), ("hard", "ill-conditioned"), ("factor", "from one factor"))
        ),
    ],
}
