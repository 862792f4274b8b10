"""The page, as a real browser draws it."""

import os
import shutil
import subprocess
from collections import Counter
from html.parser import HTMLParser

import polars as pl
import pytest

import rsframe as rs

CHROMIUM = shutil.which("chromium")
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --enable-logging=stderr --dump-dom"
)
COLUMN = "</script><u>u</u>"
LABEL = "<u>$1 & %{x}$</u>"

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on the PATH")


class Page(HTMLParser):
    """The tags and classes of a page, and the texts in each of its figures."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.classes, self.figures, self.links = Counter(), Counter(), [], []
        self._open = Counter()
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.tags[tag] += 1
        self._open[tag] += 1
        self.classes.update(attrs.get("class", "").split())
        self.links += [attrs[name] for name in ("src", "href") if name in attrs]
        if tag == "figure":
            self.figures.append([])

    def handle_endtag(self, tag):
        self._open[tag] -= 1

    def handle_data(self, data):
        if self._open["figure"] and self._open["text"]:
            self.figures[-1].append(data)


@pytest.fixture(scope="module")
def browsed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    frame = rs.datasets.customers(2000).rename({"contract": COLUMN})
    frame = frame.with_columns(pl.col("outcome").replace("stay", LABEL))
    rs.explore(frame, "outcome", target=LABEL).to_html(folder / "report.html")
    command = [CHROMIUM, *FLAGS.split(), f"--user-data-dir={folder / 'profile'}"]
    command += ["--no-sandbox"] if os.geteuid() == 0 else []
    command.append((folder / "report.html").as_uri())
    run = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    return Page(run.stdout), run.stderr


def test_every_figure_is_drawn_without_errors(browsed):
    page, log = browsed
    assert [line for line in log.splitlines() if ":CONSOLE" in line] == []
    assert page.classes["js-plotly-plot"] == len(page.figures) >= 8
    assert all(len(texts) > 4 for texts in page.figures)
    assert page.classes["sankey-link"] >= 6


def test_the_page_refers_to_nothing_outside_it(browsed):
    assert [link for link in browsed[0].links if not link.startswith("data:")] == []


def test_users_text_is_drawn_as_it_is(browsed):
    page, _ = browsed
    *rates, gains, calibration, explanation, flow = page.figures
    assert f"outcome = {LABEL}" in flow
    assert any(f"Rate by {COLUMN}" in each for each in rates)
    assert f"Gains for “{LABEL}”" in gains
    assert f"Calibration for “{LABEL}”" in calibration
    assert any(LABEL in text for text in explanation)
    assert not page.tags["u"]


def test_shares_are_not_taken_for_counts():
    shares = rs.datasets.pawlak_example_2().with_columns(pl.col("support") / 900)
    with pytest.raises(rs.DataError, match="look like shares"):
        rs.explore(shares, "test", weight="support")
