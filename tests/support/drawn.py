"""Logs that know what a board should draw of them, and readers of what a page does draw."""

import shutil
from dataclasses import dataclass, field

from playwright.sync_api import Error as PlaywrightError

from .events import START, append, curve, opening

# Without WebGL, Time Series draws its lines as SVG, where they can be read.
WITHOUT_WEBGL = """for (const {prototype} of [HTMLCanvasElement, OffscreenCanvas]) {
    const getContext = prototype.getContext;
    prototype.getContext = function (kind, ...rest) {
        return kind.startsWith('webgl') ? null : getContext.call(this, kind, ...rest);
    };
}"""

# Each line has a fainter twin, which is not smoothed. A card's table gives its last points.
READ_TIME_SERIES = """() => [...document.querySelectorAll('scalar-card')].map(card => {
    const number = cell => Number(cell.textContent.replaceAll(',', ''));
    const heads = [...card.querySelectorAll('tb-data-table-header-cell, thead th')];
    const column = name => heads.findIndex(head => head.textContent.trim() === name);
    const rows = [...card.querySelectorAll('tb-data-table-content-row')].map(row => {
        const cells = row.querySelectorAll('tb-data-table-content-cell');
        const run = cells[column('Run')].textContent.trim();
        return [run, number(cells[column('Step')]), number(cells[column('Value')])];
    });
    const lines = [...card.querySelectorAll('line-chart .series-view > svg path')]
        .filter(path => path.style.display !== 'none' && path.style.opacity === '0.25');
    return {
        tag: card.querySelector('.tag').title,
        isLoading: Boolean(card.querySelector('mat-spinner')),
        ends: rows,
        lengths: lines.map(path => path.getAttribute('d').split('L').length)
    };
})"""

# A line counts only if it ends inside its chart.
READ_SCALARS = """() => {
    const dashboard = document.querySelector('tf-scalar-dashboard')?.shadowRoot;
    return [...dashboard?.querySelectorAll('tf-scalar-card') ?? []].map(card => {
        const loader = card.shadowRoot.querySelector('tf-line-chart-data-loader');
        const chart = loader.shadowRoot.querySelector('vz-line-chart2');
        const box = chart.getBoundingClientRect();
        const isInside = path => {
            const line = path.getBoundingClientRect();
            const overlaps = line.top < box.bottom && line.bottom > box.top;
            return overlaps && line.left >= box.left && line.right <= box.right;
        };
        const plot = chart.shadowRoot.querySelector('.line-plot');
        const lines = [...plot?.querySelectorAll('.render-area path') ?? []]
            .filter(path => path.__data__?.length && isInside(path));
        return {
            tag: card.tag,
            isLoading: Boolean(loader.shadowRoot.querySelector('paper-spinner-lite')?.offsetParent),
            isShown: box.width > 0,
            lines: lines.map(path => path.__data__.map(point => [point.step, point.scalar]))
        };
    }).filter(card => card.isShown);
}"""


@dataclass
class Training:
    """Its values are its own, so that no other training can pass for it."""

    number: int
    tags: list
    steps: int = 0

    def value(self, step):
        return 100 * self.number + step


@dataclass
class Logs:
    """A log directory, and the trainings in each of its folders from the oldest on."""

    path: object
    folders: dict = field(default_factory=dict)
    is_away: bool = False
    trainings: int = 0

    def start(self, run, steps=10, tags=("loss",)):
        self.trainings += 1
        self.folders.setdefault(run, []).append(Training(self.trainings, list(tags)))
        self.extend(run, steps)

    def extend(self, run, count):
        training = self.folders[run][-1]
        time = START + 1000 * training.number
        data = b"" if training.steps else opening(time)
        for step in range(training.steps, training.steps + count):
            for tag in training.tags:
                data += curve([step], tag, training.value, time + step)
        append(self.path / run, data, f"events.out.tfevents.{int(time)}")
        training.steps += count

    def delete(self, run=None):
        shutil.rmtree(self.path / run if run else self.path)
        self.folders = {name: each for name, each in self.folders.items() if run and name != run}

    def rename(self, run, name):
        (self.path / run).rename(self.path / name)
        self.folders[name] = self.folders.pop(run)

    def move(self):
        """Away, or back."""
        elsewhere = self.path.with_name(f"{self.path.name}-away")
        if self.is_away:
            elsewhere.rename(self.path)
        else:
            self.path.rename(elsewhere)
        self.is_away = not self.is_away

    def curves(self, steps=range(1000), unticked=()):
        """By tag and run, the points at `steps`."""
        by_tag = {}
        for folder, trainings in {} if self.is_away else self.folders.items():
            for attempt, training in enumerate(trainings, 1):
                run = folder if training is trainings[-1] else f"{folder} (attempt {attempt})"
                points = [[s, training.value(s)] for s in range(training.steps) if s in steps]
                for tag in training.tags if points else []:
                    lines = by_tag.setdefault(tag, {})
                    if run not in unticked:
                        lines[run] = points
        return {tag: lines for tag, lines in by_tag.items() if lines}


def in_time_series(curves):
    return {
        tag: (
            sorted([run, *points[-1]] for run, points in lines.items()),
            sorted(map(len, lines.values())),
        )
        for tag, lines in curves.items()
    }


def in_scalars(curves):
    return {tag: sorted(lines.values()) for tag, lines in curves.items()}


def glance_at(frame, expression="null"):
    """The expression's value, or None between two pages.

    A page that comes into view looks for news within a second, instead of five.
    """
    try:
        return frame.evaluate(
            f"document.dispatchEvent(new Event('visibilitychange')), {expression}"
        )
    except PlaywrightError as error:
        if "navigat" in error.message or "detached" in error.message:
            return None
        raise


def drawn_in(frame, dashboard):
    """In the form that `in_time_series` or `in_scalars` gives, and None while the page loads."""
    reader = READ_SCALARS if dashboard == "Scalars" else READ_TIME_SERIES
    cards = glance_at(frame, f"document.querySelector('plugins-component') && ({reader})()")
    if cards is None:
        return None
    drawn = {}
    for card in cards:
        if card["isLoading"]:
            drawn[card["tag"]] = "loading"
        elif card.get("lines"):
            drawn[card["tag"]] = sorted(card["lines"])
        elif card.get("lengths") or card.get("ends"):
            drawn[card["tag"]] = (sorted(card["ends"]), sorted(card["lengths"]))
    return drawn
