"""The answer in words: which setting or run is the best, and how sure that is."""

from __future__ import annotations

from typing import NamedTuple

from .comparison import Comparison, Row
from .labels import counted, number_text, spread_text, steps_text
from .model import Criterion
from .settings import seed_of

UNRANKED = "No run has logged a result that we know, so none is the best. Choose what to rank by."


class Headline(NamedTuple):
    """It reads as `lead`, `name` and `rest` in a row, and then each remark."""

    lead: str
    name: str = ""
    rest: str = ""
    remarks: tuple[str, ...] = ()


def headline_of(comparison: Comparison) -> Headline:
    headline = answer_of(comparison)
    history = comparison.judgement.history
    lack = [comparison.wording.text(history.lack)] if history.lack and history.is_failing else []
    return headline._replace(remarks=(*headline.remarks, *lack))


def answer_of(comparison: Comparison) -> Headline:
    criterion = comparison.criterion
    if comparison.tag is None:
        return Headline("There are no scalars yet.")
    if not comparison.unhidden:
        return Headline("All runs are hidden.")
    if not comparison.rows:
        return Headline("No run matches the filter.", remarks=tuple(comparison.filter.problems))
    if criterion is None:
        return Headline(UNRANKED)
    result = f"{comparison.wording.tag(criterion.tag)}{steps_text(criterion)}"
    if comparison.scores.keys().isdisjoint(comparison.filter.names):
        return Headline(f"No run has a result for {result}, so none is the best.")
    if comparison.is_grouped and comparison.spread(comparison.rows[0]).mean is None:
        return Headline(f"Every run with {result} diverged or failed, so no setting is the best.")
    figure = result if criterion.by == "best" else f"{criterion.by} {result}"
    measure = f"{criterion.extreme} {figure}"
    best = (best_setting if comparison.is_grouped else best_run)(comparison, criterion, measure)
    return best._replace(remarks=(*best.remarks, *general_remarks(comparison, criterion)))


def best_run(comparison: Comparison, criterion: Criterion, measure: str) -> Headline:
    best, *others = comparison.rows
    (name,) = best.runs
    score = comparison.scores[name]
    fate = comparison.judgement.fates[name]
    other_scores = [comparison.scores.get(row.runs[0]) for row in others]
    sign = criterion.sign
    better = sum(other is not None and sign * other < sign * score for other in other_scores)
    remarks = []
    if fate.is_trouble:
        remarks.append(f"It has {fate.text}.")
    if ties := other_scores.count(score):
        remarks.append(f"It ties with {counted(ties, 'other')}.")
    if better:
        remarks.append(
            f"This passes over {counted(better, 'run')} that scored better, but diverged or failed."
        )
    rest = f", with the {measure}: {number_text(score)}{where_scored(comparison, best, criterion)}."
    return Headline("Best run: ", comparison.label_of(best), rest, tuple(remarks))


def where_scored(comparison: Comparison, row: Row, criterion: Criterion) -> str:
    """Such as ` at step 70`, if a run's score is the value at one step."""
    whole = comparison.judgement.trainings[row.runs[0]].scalars[criterion.tag]
    scalar = whole.within(criterion.steps)
    if scalar is None or criterion.by == "final":
        return ""
    point = criterion.best_point(scalar.figures) if criterion.by == "best" else scalar.figures.last
    is_score = point and point.value == comparison.judgement.scores(criterion).get(row.runs[0])
    return f" at step {point.step:,}" if point and is_score else ""


def best_setting(comparison: Comparison, criterion: Criterion, measure: str) -> Headline:
    best = comparison.rows[0]
    spread = comparison.spread(best)
    member = "run" if comparison.group_by else "seed"
    count = counted(len(best.runs), member)
    if spread.n < len(best.runs):
        count = f"{spread.n} of {count}"
    remarks = [rival_remark(comparison)]
    if failed := sum(not comparison.judgement.fates[name].is_sound for name in best.runs):
        remarks.append(f"The mean leaves out {counted(failed, member)} that diverged or failed.")
    trainings = [comparison.judgement.trainings[name] for name in best.runs]
    if not comparison.group_by and len(trainings) > 1 and not all(map(seed_of, trainings)):
        remarks.append("Only their names suggest that its runs are seeds of one setting.")
    if spread.std is None:
        remarks.append(f"With one {member}, its spread is unknown.")
    rest = f", with the {measure}: {spread_text(spread, spread)} over {count}."
    return Headline("Best setting: ", comparison.label_of(best), rest, tuple(filter(None, remarks)))


def rival_remark(comparison: Comparison) -> str | None:
    """Says so if the next mean is no farther off than the larger of the two deviations."""
    if len(comparison.rows) < 2:
        return None
    best, rival = map(comparison.spread, comparison.rows[:2])
    if best.mean is None or rival.mean is None:
        return None
    if abs(best.mean - rival.mean) > max(best.std or 0, rival.std or 0):
        return None
    label = comparison.label_of(comparison.rows[1])
    if best.mean == rival.mean:
        return f"It ties with {label}."
    return f"The next, {label} ({spread_text(rival, best)}), lies within the spread."


def general_remarks(comparison: Comparison, criterion: Criterion) -> list[str]:
    """What the ranking does not cover, whichever row is the best."""
    names = comparison.filter.names
    fates = comparison.judgement.fates
    remarks = list(comparison.filter.problems)
    if running := sum(fates[name].name == "running" for name in names):
        remarks.append(f"With {counted(running, 'run')} still running, this may change.")
    if lacking := sum(name not in comparison.scores and fates[name].is_sound for name in names):
        where = steps_text(criterion)
        remarks.append(f"This leaves out {counted(lacking, 'run')} with no such result{where}.")
    if filtered := len(comparison.unhidden) - len(names):
        remarks.append(f"The filter leaves out {counted(filtered, 'run')}.")
    if hidden := len(fates) - len(comparison.unhidden):
        remarks.append(f"This leaves out {counted(hidden, 'hidden run')}.")
    return remarks
