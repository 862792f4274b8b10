"""The list of `rsframe`'s commands.

It stands outside the package, whose import loads Polars, so that `rsframe --help` answers at once.
Each command is a function in the module of its name in `rsframe.cli`, loaded when it is called.
"""

import sys
from importlib import import_module

from cyclopts import App, Parameter

SUMMARIES = {
    "demo": (
        "Show Pawlak's example, then fit and score a generated table. Needs no files or network."
    ),
    "explore": "Report, in plain words, where a class is common and what explains it.",
    "segments": (
        "Find large groups of rows in which a class is common, and test them on held-out rows."
    ),
    "rules": "List if-then rules with their support, strength, certainty and coverage.",
    "approximations": "Count the rows that surely and possibly belong to each class, and give γ.",
    "reduct": "Find the few columns that do the work of all.",
    "fit": "Fit a classifier and save it.",
    "scorecard": "Show a saved model as a table of conditions and scores.",
    "evaluate": (
        "Cross-validate a classifier, or measure a saved model or rule set on labelled rows."
    ),
    "measure": "Count a saved rule set's rules again, on other labelled rows.",
    "score": "Score files with a saved model or rule set, keeping the rows in order.",
    "drift": "Compare each column of new rows with the rows that a model was fitted on.",
    "sql": "Print a saved model or rule set as one SQL query.",
}

app = App(
    name="rsframe",
    help="Find what explains a column of a table, and predict it with a model that you can read.",
    version=lambda: str(import_module("rsframe").__version__),
    default_parameter=Parameter(negative_iterable=(), json_list=False, json_dict=False),
    result_action="return_none",
    suppress_keyboard_interrupt=False,
)
for place, (name, summary) in enumerate(SUMMARIES.items()):
    app.command(f"rsframe.cli.{name}:{name}", name=name, help=summary, sort_key=place)


def main() -> int:
    """The installed `rsframe` program."""
    if sys.argv[1:] in ([], ["--help"], ["-h"]):
        app(["--help"])
        return 0
    return int(import_module("rsframe.cli").main())
