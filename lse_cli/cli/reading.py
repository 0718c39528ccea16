"""The options that say how to read the files. `ReadOptions.of` checks them."""

from lse_cli.cli.options import INPUT, option, together

reading = together(
    option(INPUT, "--sep", metavar="CHAR", help="The separator, if it is not found. Also 'tab' or 'space'."),
    option(INPUT, "--decimal", metavar="MARK", help="The decimal mark: point or comma."),
    option(INPUT, "--thousands", metavar="MARK", help="The mark between thousands: comma, point, space or apostrophe."),
    option(
        INPUT,
        "--na",
        multiple=True,
        metavar="TEXT",
        help="One more mark of a missing value. Repeatable. --na '' clears the usual marks.",
    ),
    option(
        INPUT,
        "--labels",
        metavar="ACTION",
        help="merge or keep labels that differ only in letter case, width, a final period or how a number is spelt.",
    ),
    option(
        INPUT,
        "--date-format",
        multiple=True,
        metavar="PATTERN",
        help="How dates are written, as in '%d/%m/%Y', or 'day=%Y%m%d' for one column. Repeatable.",
    ),
    option(INPUT, "--first-year", metavar="YEAR", help="Two-digit years lie in the hundred years from this one."),
    option(
        INPUT, "--quotes", metavar="KIND", help='double (a quote inside quotes is ""), backslash (it is \\"), or none.'
    ),
    option(INPUT, "--fill", is_flag=True, help="Take the cells that a short row leaves out as empty."),
    option(INPUT, "--sheet", metavar="NAME", help="The sheet of a workbook."),
    option(INPUT, "--encoding", metavar="NAME", help="If not UTF-8: cp1252, utf-16 or any Python codec."),
    option(INPUT, "--skip", metavar="N", help="Leave out the first N lines."),
    option(INPUT, "--skip-footer", metavar="N", help="Leave out the last N rows."),
    option(INPUT, "--no-header", is_flag=True, help="The first line is data. The columns are c1, c2 and so on."),
)
