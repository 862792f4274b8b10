import doctest
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


class NearlyEqual(doctest.OutputChecker):
    """A fit's last digits depend on the processor, so decimals need only be close."""

    DECIMAL = re.compile(r"(-?\d+\.\d+)")

    def check_output(self, want, got, optionflags):
        wanted, found = (
            self.DECIMAL.split(" ".join(text.replace("<BLANKLINE>", "").split()))
            for text in (want, got)
        )
        return wanted[::2] == found[::2] and all(
            float(a) == pytest.approx(float(b), rel=0.02, abs=1.1 / 10 ** len(a.split(".")[1]))
            for a, b in zip(wanted[1::2], found[1::2], strict=True)
        )


def read(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(read(p))], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": page.stem}
    for example in EXAMPLE.findall(read(page)):
        if example.startswith(">>>"):
            session = doctest.DocTestParser().get_doctest(example, names, page.name, str(page), 0)
            assert not doctest.DocTestRunner(NearlyEqual()).run(session, clear_globs=False).failed
            names = session.globs
        else:
            exec(compile(example, str(page), "exec"), names)


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", EXAMPLE.sub("", read(page))
        ):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def anchors(page):
    titles = re.findall(r"^#+ (.*)", read(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}
