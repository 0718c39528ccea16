"""What to say to an unknown option: what to type for a habit from R or Stata, or the name that was probably meant."""

from collections.abc import Mapping, Sequence

from lse_cli.errors import listing

_LIKELY_SLIP = 0.8  # difflib's ratio. Its usual 0.6 offers --output for --robust
_SHORTEST_ABBREVIATION = 3

# The habits; the option that takes their place, if any; and what to say.
_HABITS = (
    ("robust vcov hc hc0 hc1 hc2 hc3", "--se", "Use --se hc1 for Stata's robust errors, or --se hc3."),
    ("vce", "--se", "Use --se hc1 for vce(robust), or --cluster COLUMN for vce(cluster)."),
    ("hac newey newey-west", "--se", "Use --se hac --order COLUMN."),
    ("subset if filter query", "--where", "Choose rows with --where, as in --where 'age >= 18'."),
    ("absorb fe fixef fixed-effects", None, "In lse fit, absorbed factors go after a bar, as in 'y ~ x | firm'."),
    ("noconstant nocons no-constant no-intercept", None, "Leave the intercept out in the formula, as in 'y ~ 0 + x'."),
    ("offset", None, "An offset goes in the formula, as in 'y ~ x + offset(z)'."),
    ("aweight aweights", "--weights", "Use --weights COLUMN."),
    ("pweight pweights", "--se", "For survey weights, use --weights COLUMN --se hc1."),
    ("alpha conf-level confidence ci", "--level", "Give the confidence level, as in --level 0.9."),
    ("group group-by groupby", "--by", "Use --by COLUMN for one analysis of each group."),
    ("contrasts", "--coding", "Use --coding sum, or --reference FACTOR=LEVEL."),
    ("tukey posthoc post-hoc", "--compare", "Use --compare tukey."),
    ("delimiter delim", "--sep", "Use --sep CHAR."),
    ("header", "--no-header", "A header is expected, unless you give --no-header."),
    ("data file input formula", None, "The formula and the files take no option, as in: lse fit 'y ~ x' data.csv."),
    ("json", "--format", "Use -f json."),
    ("csv tsv markdown latex html", "--format", "Name the format after -f, as in -f csv."),
    ("iv instrument instruments", None, "lse does not fit instrumental variables."),
    ("family link logit probit", None, "lse fits only linear models, by least squares."),
)


def advice_on(typed: str, options: Sequence[str], options_by_command: Mapping[str, Sequence[str]]) -> str:
    """A sentence or two, or nothing. `options` are those of the command that was run."""

    def whose(option: str) -> str:
        commands = [f"lse {name}" for name, its_options in options_by_command.items() if option in its_options]
        return f"{option} belongs to {listing(commands)}." if commands and option not in options else ""

    if whose(typed):
        return whose(typed)
    word = typed.lstrip("-").lower().replace("_", "-").replace(".", "-")
    for habits, option, advice in _HABITS:
        if word in habits.split():
            return f"{advice} {whose(option)}" if option else advice
    likely = [option for option in options if option.startswith("--") and _is_slip(word, option.removeprefix("--"))]
    return f"Did you mean {' or '.join(likely)}?" if likely else ""


def _is_slip(typed: str, name: str) -> bool:
    from difflib import SequenceMatcher

    is_abbreviation = len(typed) >= _SHORTEST_ABBREVIATION and name.startswith(typed)
    has_letters_swapped = sorted(typed) == sorted(name)
    return is_abbreviation or has_letters_swapped or SequenceMatcher(None, typed, name).ratio() > _LIKELY_SLIP
