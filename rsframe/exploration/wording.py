"""The sentences of a report that depend on what was found."""

from collections.abc import Sequence

import polars as pl

from rsframe.analysis.induction.wording import premises_in_words
from rsframe.display.document import percent
from rsframe.display.text import cells, counted
from rsframe.exploration import prediction
from rsframe.exploration.results import Results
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
        _best_segment(report),
        _marked(_what_matters(report), report.searched_rows),
        _marked(_ranking(report), report.tested_rows),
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


def model_figures(report: Results) -> str:
    """How the model did on the rows that its fit held out."""
    held_out, without_leaks = report.held_out, report._trial.without_leaks
    auc, accuracy = held_out.metrics["auc", "accuracy"].row(0)
    unseen = counted(prediction.observations(held_out), "unseen row")
    text = f"On {unseen} the model is right {percent(accuracy)} of the time"
    if without_leaks is not None:
        text += f", or {percent(without_leaks.metrics['accuracy'].item())} without the likely leaks"
    gain = "against" if prediction.beats_guessing(held_out) else "which is no clear gain on"
    text += f", {gain} {percent(held_out.baseline)} for always guessing the largest class."
    if auc is None:
        return text
    return (
        f"{text} Its AUC for {report._target_in_words} is {auc:.3f}: 0.5 is chance, and 1 perfect."
    )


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
    chosen, total = report.views[-1].attributes, len(report.table.attributes)
    if not report.importance["selected"].any():
        return "No column clearly helps to predict the decision"
    if total == 1:
        return f"{chosen[0]} helps to predict the decision"
    text = f"{joined(chosen)} {'stands' if len(chosen) == 1 else 'together stand'} out"
    return f"Of {total:,} columns, {text}"


def _best_segment(report: Results) -> str:
    if not len(report.segments):
        return ""
    rule_set = report.segments._rule_set
    conditions, best = premises_in_words(rule_set)[0], rule_set.measures().row(0, named=True)
    return (
        f"Where {conditions}, {percent(best['held_out_certainty'])} of the held-out rows have "
        f"{report._target_in_words}, against {percent(best['certainty'] / best['lift'])} overall. "
        f"That segment holds {percent(best['coverage'])} of the class."
    )


def _ranking(report: Results) -> str:
    held_out, without_leaks = report.held_out, report._trial.without_leaks
    if report._trial.target is None:
        return ""
    if not prediction.ranks_better_than_chance(held_out):
        return "A model of all the columns ranks unseen rows no clearly better than chance"
    auc, top = held_out.metrics["auc"].item(), held_out.gains().row(0, named=True)
    text = (
        f"In the tenth of unseen rows that a model ranks first, {percent(top['rate'])} have "
        f"{report._target_in_words}. Its AUC is {auc:.3f}"
    )
    if without_leaks is not None:
        text += f", or {without_leaks.metrics['auc'].item():.3f} without the likely leaks"
    return text


def _small_classes(report: Results) -> str:
    sizes = report._trial.rows.sampled_class_sizes
    few = len(report._rows.prepared.survey.class_sizes) - int((sizes >= _FEW_ROWS).sum())
    if not few:
        return ""
    return (
        f"{counted(few, 'class')} {'has' if few == 1 else 'have'} fewer than {_FEW_ROWS} rows"
        f"{' in the sample' if report.tested_rows else ''}, too few for a firm test."
    )


def _repeats(report: Results) -> str:
    if not report.repeats:
        return ""
    rows = counted(report.repeats, "row") + (" of the sample" if report.searched_rows else "")
    return (
        f"{rows} only repeat another in every column, which is too many for chance. The search "
        "and the test count each repeated row once, as a copy would give its twin's class away."
    )
