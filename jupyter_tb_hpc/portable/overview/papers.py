"""The table of Runs as CSV, Markdown or LaTeX: all rows that pass the filter, in their order."""

from __future__ import annotations

import re
import unicodedata
from typing import Callable

from ..events.export import as_cell
from .comparison import Comparison
from .headline import general_remarks
from .labels import counted, steps_text
from .model import Value
from .settings import as_text
from .table import Column, Table

MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|~$&]")
LATEX_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After the end of a row, these would be read as its options.
        "[": "{[}",
        "*": "{*}",
        '"': r'\texttt{"}',
        "`": r"\textasciigrave{}",
        "ϵ": r"$\epsilon$",
        "√": r"$\surd$",
        "±": r"$\pm$",
        "…": r"\ldots{}",
    }
)
# pdfLaTeX knows accented Latin letters, but refuses Greek ones in text.
for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ":
    command = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    LATEX_ESCAPES[ord(letter)] = f"$\\{command.title() if letter.isupper() else command}$"
LAST_LATIN = "\u017f"


def exported_columns(table: Table) -> list[Column]:
    """What differs comes before how it did, as in a paper."""
    columns = [column for column in table.columns if column.fields]
    return sorted(columns, key=lambda column: not column.id.startswith(("name", "hparam:")))


def range_of(column: Column, comparison: Comparison) -> str:
    """A score's heading must name its steps, since the table leaves the page that does."""
    is_score = column.id.startswith(("best:", "last:"))
    return steps_text(comparison.criterion) if is_score and comparison.criterion else ""


def csv_of(comparison: Comparison) -> str:
    """With all digits, and a mean and its deviation in columns of their own."""
    table = Table(comparison)
    columns = exported_columns(table)
    lines: list[list[Value | None]] = [
        [field + range_of(column, comparison) for column in columns for field in column.fields]
    ]
    lines += [[value for each in columns for value in each.cell(row).exact] for row in table.rows]
    return "".join(",".join(map(csv_cell, line)) + "\n" for line in lines)


def csv_cell(value: Value | None) -> str:
    if value is None or value == "":
        return ""
    return as_cell(value) if isinstance(value, str) else as_text(value)


def texts_of(
    comparison: Comparison, escape: Callable[[str], str], bold: str
) -> tuple[list[Column], list[list[str]]]:
    """The columns, and the lines of their headings and rows. The best score is in `bold`."""
    table = Table(comparison)
    columns = exported_columns(table)

    def escaped(text: str) -> str:
        return escape(re.sub(r"[\x00-\x20\x7f-\x9f]+", " ", text))

    lines = [[escaped(column.label + range_of(column, comparison)) for column in columns]]
    best_mean = comparison.spread(comparison.rows[0]).mean
    for row in table.rows:
        is_best = best_mean is not None and comparison.spread(row).mean == best_mean
        texts = {column.id: escaped(column.cell(row).text) for column in columns}
        if is_best and table.ranked:
            texts[table.ranked.id] = bold.format(texts[table.ranked.id])
        lines.append(list(texts.values()))
    return columns, lines


def caveats_of(comparison: Comparison) -> list[str]:
    """What the page says beside the table, and the table's figures do not show."""
    fates = [comparison.judgement.fates[name] for name in comparison.filter.names]
    guessed = sum(fate.is_guess and not fate.is_sound for fate in fates)
    remarks = general_remarks(comparison, comparison.criterion) if comparison.criterion else []
    if guessed and comparison.is_grouped:
        remarks.append(f"For {counted(guessed, 'run')}, the failure is a guess.")
    return [" ".join(remark.split()) for remark in remarks]


def markdown_of(comparison: Comparison) -> str:
    columns, lines = texts_of(comparison, markdown_text, "**{}**")
    lines.insert(1, ["--:" if column.is_number else ":--" for column in columns])
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    caveats = markdown_text(" ".join(caveats_of(comparison)))
    return f"{table}\n{caveats}\n" if caveats else table


def markdown_text(text: str) -> str:
    return MARKDOWN_SPECIAL.sub(r"\\\g<0>", text)


def latex_of(comparison: Comparison) -> str:
    columns, lines = texts_of(comparison, latex_text, r"\textbf{{{}}}")
    heading, *rows = (" & ".join(line) + r" \\" for line in lines)
    alignment = "".join("r" if column.is_number else "l" for column in columns)
    is_latin = max("".join([heading, *rows])) <= LAST_LATIN
    engine = "" if is_latin else ", and XeLaTeX or LuaLaTeX with a font for all its letters"
    parts = [
        rf"% Needs \usepackage{{booktabs}}{engine}.",
        *(f"% {caveat}" for caveat in caveats_of(comparison)),
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        heading,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(parts) + "\n"


def latex_text(text: str) -> str:
    escaped = text.translate(LATEX_ESCAPES)
    escaped = re.sub(r"^-(?=[\d.])", "$-$", escaped)  # a minus, not a hyphen
    return re.sub(r"-(?=-)", "-{}", escaped)  # or two would become a dash


FORMS = {"csv": csv_of, "markdown": markdown_of, "latex": latex_of}
