"""The sentences of a report that depend on what was found."""

from collections.abc import Sequence

import polars as pl

from rsframe.display.document import percent
from rsframe.display.text import cells, counted
from rsframe.exploration import prediction
from rsframe.exploration.results import Results
from rsframe.exploration.strongest import strongest
from rsframe.exploration.views import View

_FEW_ROWS = 30


def joined(names: Sequence[str], most: int = 8) -> str:
    """Names as in a sentence.

    >>> joined(["a", "b", "c"]), joined(["a", "b", "c", "d"], most=2)
    ('a, b and c', 'a, b and 2 more')
    """
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def class_names(classes: pl.DataFrame) -> pl.Series:
    """The decision columns as one column of text."""
    return pl.Series("class", [", ".join(row) for row in cells(classes)[1:]], pl.String)


def summary(report: Results) -> list[str]:
    """The main findings, the most urgent first."""
    sentences = [
        _leaks(report),
        _marked(_what_matters(report), report.searched_rows),
        _marked(_best_rule(report), report.searched_rows),
        _marked(_accuracy(report), report.tested_rows),
        _how_far(report),
        _small_classes(report),
        _repeats(report),
    ]
    return [text for text in sentences if text]


def findings(report: Results) -> list[str]:
    """A sentence for each set of columns of which the same was found."""
    texts = []
    alike = report.findings.group_by("kind", "detail", maintain_order=True).agg("column")
    for kind, detail, names in alike.iter_rows():
        treatment = "kept" if kind == "likely leak" else "left out"
        subject = "It" if len(names) == 1 else "Each"
        texts.append(f"{joined(names, most=20)}: {kind}, {treatment}. {subject} {detail}.")
    return texts


def _marked(text: str, sample: int | None) -> str:
    return text and f"{text}{' (sample)' if sample else ''}."


def _accuracy(report: Results) -> str:
    scores = dict(report.accuracy.select("method", "accuracy").rows())
    model, guess = percent(scores[prediction.GRANULAR]), percent(report.evaluation.baseline)
    text = f"A model of all the columns is right on {model} of unseen rows"
    if prediction.WITHOUT_LEAKS in scores:
        text += f", or {percent(scores[prediction.WITHOUT_LEAKS])} without the likely leaks"
    if prediction.beats_guessing(report.evaluation):
        return f"{text}, against {guess} for always guessing the largest class"
    return f"{text}, which is no clear gain on the {guess} of always guessing the largest class"


def dependency(report: Results) -> list[str]:
    """What each view's γ does and does not show."""
    return [f"With {columns_of(v, report)}, {_settled(v, report.tolerance)}" for v in report.views]


def columns_of(view: View, report: Results) -> str:
    """A view's attributes, briefly."""
    number = len(view.attributes)
    if number == 1:
        return f"{view.attributes[0]} alone"
    if view is report.views[0]:
        return "both columns" if number == 2 else f"all {number:,} columns"
    return f"the {number:,} chosen columns"


def _settled(view: View, tolerance: float) -> str:
    text = f"{percent(view.dependency)} of the rows are settled."
    if view.is_inflated:
        assert view.alone is not None
        assert view.shuffled is not None
        cause = "a group is easily pure if it is small or one class is very common"
        if view.alone >= 0.25:
            cause = f"{percent(view.alone)} of the rows are alone in their group"
        verdict = "proves little" if 2 * view.shuffled >= view.dependency else "is partly chance"
        return (
            f"{text} That {verdict}: {cause}, and classes dealt at random would settle "
            f"{percent(view.shuffled)}."
        )
    if view.is_noisy:
        return (
            f"{text} That understates the pattern, because one exception unsettles a whole group. "
            f"Allowing {exceptions(tolerance)} settles {percent(view.tolerant)}."
        )
    if view.tolerant < 0.1:
        return f"{text} Most groups are well mixed, so these columns can at best shift the odds."
    if view.shuffled is None:
        return text
    return f"{text} Classes dealt at random would settle {percent(view.shuffled)}."


def exceptions(tolerance: float) -> str:
    """The tolerance in words."""
    return f"{tolerance * 100:g}% exceptions"


def _leaks(report: Results) -> str:
    names = report.findings.filter(kind="likely leak")["column"].to_list()
    if not names:
        return _dominant(report)
    verb, subject = ("gives", "it is") if len(names) == 1 else ("give", "they are")
    return (
        f"Check {joined(names)}, which all but {verb} the answer away. If {subject} known only "
        "after the decision, the figures below may be too good to be true."
    )


def _dominant(report: Results) -> str:
    """A milder warning, for a column that is no giveaway but dwarfs all the others."""
    ranked = report.importance.sort("alone", descending=True, maintain_order=True)
    first, *others = ranked["alone"]
    if len(others) < 3 or first < max(0.3, 3 * others[0]):
        return ""
    name = ranked["attribute"][0]
    return f"{name} tells far more than any other column. Check that it is known in advance."


def _what_matters(report: Results) -> str:
    chosen, total = report.reduct.attributes, len(report.table.attributes)
    if not chosen:
        return "No column clearly helps to predict the decision"
    if total == 1:
        return f"{chosen[0]} helps to predict the decision"
    text = f"{joined(chosen)} {'stands' if len(chosen) == 1 else 'together stand'} out"
    return f"Of {total:,} columns, {text}"


def _how_far(report: Results) -> str:
    view = report.views[-1]
    certain = f"the class is certain in {percent(view.dependency)} of the rows"
    if not view.dependency and not view.is_noisy:
        certain = "no row's class is certain"
    text = f"Going by {columns_of(view, report)}, {certain}"
    if view.is_inflated:
        return f"{text}, though chance alone would give {percent(view.shuffled or 0)}."
    if view.is_noisy:
        sure = f"{(1 - report.tolerance) * 100:g}%"
        return f"{text}, and at least {sure} certain in {percent(view.tolerant)}."
    return f"{text}."


def _best_rule(report: Results) -> str:
    rules = strongest(report.algorithm)
    if rules.is_empty():
        return ""
    # The largest class is the dull answer, so the rule of another is quoted if there is one.
    is_dull = pl.col("usual") == pl.col("usual").max()
    rule = rules.sort(is_dull, -pl.col("gain"), maintain_order=True).row(0, named=True)
    return (
        f"Where {rule['if']}, {percent(rule['certainty'])} of the rows have {rule['then']}, "
        f"against {percent(rule['usual'])} overall"
    )


def _repeats(report: Results) -> str:
    if not report.repeats:
        return ""
    rows = counted(report.repeats, "row") + (" of the sample" if report.searched_rows else "")
    return (
        f"{rows} only repeat another in every column, which is too many for chance. The search "
        "and the test count each repeated row once, as a copy would give its twin's class away."
    )


def _small_classes(report: Results) -> str:
    tested = prediction.by_class(report.evaluation)
    if not tested["rows"].dtype.is_integer():
        return ""
    few = report.approximations.height - tested.filter(pl.col("rows") >= _FEW_ROWS).height
    if not few:
        return ""
    return (
        f"{counted(few, 'class')} {'has' if few == 1 else 'have'} fewer than {_FEW_ROWS} rows"
        f"{' in the sample' if report.tested_rows else ''}, too few for a firm test of the model."
    )
