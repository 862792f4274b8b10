import csv
import io
import json
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rsframe as rs
from rsframe.cli import main
from rsframe_commands import SUMMARIES


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command beside train.parquet and patients.csv, and return its output and notes."""
    monkeypatch.chdir(tmp_path)
    rs.datasets.customers(1_000).write_parquet("train.parquet")
    rs.datasets.pawlak_example_2().write_csv("patients.csv")

    def run(command, code=0):
        found = main(shlex.split(command))
        printed = capsys.readouterr()
        assert found == code, printed.err
        return printed

    return run


PATIENTS = "patients.csv --decision test --weight support"
FIT = "fit train.parquet --decision outcome -o model.rough"


def test_the_demo_runs_anywhere(run):
    printed = run("demo --rows 2000").out
    assert "if disease = no then test = -  (support 320" in printed
    assert "Scored 2,000 new rows" in printed


@pytest.mark.parametrize("method", ["naive", "granular"])
def test_fit_and_score_equal_the_library(run, method):
    notes = run(f"{FIT} --method {method} --prior leave=1,stay=2,upgrade=1").err
    assert "'customer_id' is an identifier" in notes
    assert "Binned 'age', 'months', 'usage_gb'" in notes
    run(
        "score model.rough train.parquet -o out.parquet --keep customer_id plan --explain 1 "
        "--thresholds 0.9 0.1 --target-class leave --report report.json"
    )
    frame, prior = pl.read_parquet("train.parquet"), {"leave": 1, "stay": 2, "upgrade": 1}
    model = rs.fit(frame.drop("customer_id"), "outcome", method=method, prior=prior)
    options = {"explain": 1, "thresholds": (0.9, 0.1), "target_class": "leave"}
    expected = model.score(frame, ["customer_id", "plan"], **options)
    assert_frame_equal(pl.read_parquet("out.parquet"), expected)
    assert pl.read_json("report.json")["rows"].item() == 1_000


def test_keep_without_names_keeps_nothing(run):
    run(FIT)
    run("score model.rough train.parquet --keep -o out.parquet")
    assert pl.read_parquet("out.parquet").columns[0] == "prediction"


def test_a_model_from_csv_scores_parquet_alike(run):
    frame = pl.read_parquet("train.parquet")
    frame.rename(str.upper).write_csv("train.CSV", separator=";")
    run("fit train.CSV --decision outcome -o text.rough")
    run(FIT)
    run("score text.rough train.parquet -o first.parquet --keep")
    run("score model.rough train.CSV -o second.parquet --keep")
    assert_frame_equal(pl.read_parquet("first.parquet"), pl.read_parquet("second.parquet"))


def test_evaluate_compares_priors_and_measures_saved_models(run):
    command = "evaluate train.parquet --decision outcome --folds 3 --prior blended uniform"
    metrics = json.loads(run(f"{command} --format json").out)
    assert [row["prior"] for row in metrics] == ["blended", "uniform"]
    run(FIT)
    (saved,) = json.loads(run("evaluate train.parquet --model model.rough --format json").out)
    scored = rs.load("model.rough").score("train.parquet").collect()
    assert saved["accuracy"] == pytest.approx((scored["prediction"] == scored["outcome"]).mean())


def test_rules_in_every_form(run):
    table = rs.granulate("patients.csv", "test", weight="support")
    expected = table.rules().cast({pl.Enum: pl.String})
    assert json.loads(run(f"rules {PATIENTS} --format json").out) == expected.to_dicts()
    assert pl.read_csv(run(f"rules {PATIENTS} --format csv").out.encode()).equals(expected)
    assert run(f"rules {PATIENTS} --sentences").out.splitlines() == table.sentences()
    assert run(f"rules {PATIENTS} --minimal").out.splitlines() == table.algorithm().sentences()
    assert len(json.loads(run(f"rules {PATIENTS} --target - --format json").out)) == 4
    assert "and 4 more" in run(f"rules {PATIENTS} --limit 2").err
    run(f"rules {PATIENTS} -o rules.parquet")
    assert pl.read_parquet("rules.parquet").rows() == expected.rows()


def test_analysis_commands_bin_and_leave_out_identifiers(run):
    printed = run("reduct train.parquet --decision outcome --format csv")
    assert "Left out 'customer_id'" in printed.err
    assert "Binned" in printed.err
    steps = pl.read_csv(printed.out.encode())
    assert "usage_gb" in steps.filter(stop="held_out")["attribute"]
    assert "region" not in steps.filter(stop="held_out")["attribute"]
    listed = run(f"reduct {PATIENTS} --all").out
    assert "\n\ndisease, age\ndisease, sex\n\n" in listed
    assert " ".join(listed.split()).endswith("disease 2 100% age 1 50.0% sex 1 50.0%")


def test_explore_writes_a_page(run):
    assert "outcome" in run("explore train.parquet --decision outcome --html page.html").out
    assert "outcome" in Path("page.html").read_text(encoding="utf-8")


def test_users_text_stays_text(run):
    values = ["=cmd()", "@x", "+1+a", " =1", "+", "-", "-5", "[red]\x1b[2J"]
    pl.DataFrame({"=a": values, "y": [-1] * len(values)}).write_parquet("odd.parquet")
    header, *rows = csv.reader(io.StringIO(run("rules odd.parquet --decision y --format csv").out))
    assert header[0] == "'=a"
    assert {row[0] for row in rows} == {"'" + text for text in values[:4]} | set(values[4:])
    assert {row[1] for row in rows} == {"-1"}
    assert r"[red]\x1b[2J" in run("rules odd.parquet --decision y").out


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("fit absent.parquet --decision y -o m", 1, "absent.parquet"),
        ("fit train.parquet --decision y -o m", 1, "no column 'y'"),
        ("fit train.parquet -o m", 2, "--decision"),
        ("fit train.parquet --decision outcome -o m --smooth 1", 2, "--smooth"),
        ("fit train.parquet --decision outcome -o m --method tree", 2, "naive"),
        ("fit train.parquet --decision outcome -o train.parquet", 4, "input"),
        ("score train.parquet train.parquet -o out.parquet", 1, "not a saved"),
        ("score model.rough patients.csv -o out.parquet", 1, "no column 'plan'"),
        ("score model.rough spaced.parquet -o out.parquet", 3, "plan"),
        ("score model.rough train.parquet -o out.parquet --report model.rough", 4, "input"),
        ("score model.rough train.parquet -o out.parquet --thresholds 0.9", 2, "two numbers"),
        ("evaluate train.parquet --model model.rough --folds 3", 2, "as it is"),
        ("fit wide.parquet --decision usage_gb -o m", 5, "classes"),
    ],
)
def test_a_mistake_gets_one_message_and_its_exit_code(run, command, code, message):
    run(FIT)
    frame = pl.read_parquet("train.parquet")
    frame.with_columns(plan=" " + pl.col("plan")).write_parquet("spaced.parquet")
    pl.DataFrame({"usage_gb": range(2_000)}).write_parquet("wide.parquet")
    printed = run(command, code)
    assert printed.err.count("Error:") == 1
    assert message in printed.err
    assert not printed.out


def test_a_closed_pipe_ends_quietly(run):
    command = (
        "rules train.parquet --decision outcome --by customer_id --discretize none --limit 999"
    )
    arguments = [sys.executable, "-m", "rsframe", *command.split()]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


def test_bytes_and_booleans_as_people_type_them(run):
    pl.DataFrame({"a": [b"\xff", b"a"], "y": [True, False]}).write_parquet("odd.parquet")
    (rule,) = json.loads(run("rules odd.parquet --decision y --target True --format json").out)
    assert rule["a"] == "ff"


def test_results_are_utf8_whatever_the_locale(run, monkeypatch):
    pl.DataFrame({"a": ["Zoë"], "y": [1]}).write_parquet("names.parquet")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [sys.executable, "-m", "rsframe", "rules", "names.parquet", "--decision", "y"]
    assert "Zoë".encode() in subprocess.check_output(command)


def test_the_list_of_commands_says_what_each_command_does():
    for name, summary in SUMMARIES.items():
        command = getattr(import_module(f"rsframe.cli.{name}"), name)
        assert command.__doc__.splitlines()[0] == summary


def test_help_does_not_load_polars():
    script = "import sys, rsframe_commands as c; c.main(); assert 'polars' not in sys.modules"
    assert b"scorecard" in subprocess.check_output([sys.executable, "-c", script, "--help"])


def test_a_decision_and_a_filter_may_be_sql(run):
    command = """rules train.parquet --decision 'age > 40' --by plan --where "region <> 'north'" """
    rows = pl.read_parquet("train.parquet").filter(pl.col("region") != "north")
    expected = rs.granulate(rows, pl.col("age") > 40, "plan").rules()
    found = pl.read_csv(run(f"{command} --format csv").out.encode())
    assert found["support"].to_list() == expected["support"].to_list()
    assert " then age > 40  (" in run(f"{command} --sentences").out


def test_every_command_can_ignore_columns(run):
    options = "train.parquet --decision outcome --ignore months plan"
    run(f"fit {options} -o model.rough")
    rest = ["region", "contract", "age", "usage_gb", "support_calls"]
    assert set(rs.load("model.rough").attributes) >= set(rest)
    assert not {"months", "plan"} & set(rs.load("model.rough").attributes)
    assert "months" not in run(f"segments {options} --target leave").out
    assert "months" not in run(f"explore {options}").out
    folds = "--folds plan --method naive --format json"
    without = pl.read_parquet("train.parquet").drop("months", "customer_id")
    expected = rs.cross_validate(without, "outcome", "plan", method="naive").metrics
    assert json.loads(run(f"evaluate {options} {folds}").out) == expected.to_dicts()


def test_a_column_of_that_name_wins_over_sql(run):
    pl.DataFrame({"a": [1, 2], "a > 1": ["x", "x"]}).write_parquet("odd.parquet")
    rules = json.loads(run("rules odd.parquet --decision 'a > 1' --by a --format json").out)
    assert [rule["a > 1"] for rule in rules] == ["x", "x"]


def test_a_model_of_a_sql_decision_finds_its_labels_again(run):
    run("fit train.parquet --decision 'age > 40' -o age.rough")
    assert "age" not in rs.load("age.rough").attributes
    (found,) = json.loads(run("evaluate train.parquet --model age.rough --format json").out)
    scored = rs.load("age.rough").score("train.parquet").collect()
    is_right = scored["prediction"] == (scored["age"] > 40)
    assert found["accuracy"] == pytest.approx(is_right.mean())


def test_segments_are_saved_measured_and_evaluated(run):
    run("segments train.parquet --decision outcome --target leave -o found.rough")
    frame = pl.read_parquet("train.parquet").drop("customer_id")
    expected = rs.granulate(frame, "outcome").segments("leave")
    assert rs.load("found.rough").sentences() == expected.sentences()
    measured = json.loads(run("measure found.rough train.parquet --format json").out)
    assert [rule["support"] for rule in measured] == expected.rules["support"].to_list()
    (found,) = json.loads(run("evaluate train.parquet --model found.rough --format json").out)
    assert 0 < found["matched"] < 1


def test_rules_of_lone_rows_say_so_first(run):
    first = run("rules train.parquet --decision outcome").err.splitlines()[0]
    assert all(word in first for word in ("single rows", "segments", "--minimal"))
    assert "single rows" not in run(f"rules {PATIENTS}").err


def test_the_scorecard_equals_the_librarys(run):
    run(
        "fit train.parquet --decision \"outcome = 'leave'\" -o card.rough --max-group 1 "
        "--monotone months=false"
    )
    run("scorecard card.rough -o card.parquet --html card.html --term months")
    card = pl.read_parquet("card.parquet")
    assert_frame_equal(card, rs.load("card.rough").scorecard())
    scores = card.filter(pl.col("condition").str.starts_with("months in"))["score"]
    assert len(scores) > 1
    assert scores.is_sorted(descending=True)
    assert "months" in Path("card.html").read_text(encoding="utf-8")


def test_evaluate_gives_gains_and_forward_folds(run):
    command = "evaluate train.parquet --decision outcome --method naive --target-class leave"
    gains = json.loads(run(f"{command} --gains 4 --format json --html curves.html").out)
    assert [row["rows"] for row in gains] == [250] * 4
    assert gains[-1]["captured"] == 1
    printed = run(f"{command} --folds 'floor(months / 24)' --forward").out
    periods = pl.read_parquet("train.parquet")["months"] // 24
    assert f"on {(periods > periods.min()).sum()} rows" in printed


def test_relations_give_the_librarys_regions_and_rules(run):
    frame = pl.DataFrame({"area": [1, 2, 3, 4], "age": [9, 5, 6, 1], "price": [1, 2, 1, 3]})
    frame.write_csv("houses.csv")
    related = rs.granulate(frame, "price").under(rs.Relation(gain=["area"], cost=["age"]))
    options = "houses.csv --decision price --gain area --cost age"
    found = json.loads(run(f"approximations {options} --format json").out)
    assert found == related.approximations().to_dicts()
    assert run(f"rules {options}").out.splitlines() == related.algorithm().sentences()
    steps = json.loads(run(f"reduct {options} --format json").out)
    assert [step["attribute"] for step in steps] == related.reduct().attributes
