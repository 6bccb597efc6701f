"""Tables as Markdown, LaTeX and CSV. In each, a user's text stays text."""

import html
import re
from typing import Any

import pandas as pd

from lab.report.cells import Column, value_text

LATEX = str.maketrans(
    {letter: "\\" + letter for letter in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\N{EN DASH}": "--",
        "\N{MINUS SIGN}": "$-$",
    }
)
# An underscore inside a word, and brackets that no "(" follows, mean nothing in Markdown.
MARKDOWN = re.compile(r"[\\`*|$~]|(?<![^\W_])_|_(?![^\W_])|(?<=\])\(")
FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
LATEX_WIDTH = 80  # letters in a row beyond which a table is scaled to the text width


def _line(text: str) -> str:
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def markdown(columns: list[Column], caption: str) -> str:
    def escape(text: str) -> str:
        return MARKDOWN.sub(r"\\\g<0>", html.escape(_line(text), quote=False))

    laid_out = []
    for column in columns:
        cells = [escape(text) for text in (column.title, *column.cells)]
        width = max(3, *map(len, cells))
        cells = [cell.rjust(width) if column.numeric else cell.ljust(width) for cell in cells]
        laid_out.append([cells[0], "-" * (width - 1) + (":" if column.numeric else "-"), *cells[1:]])
    rows = [f"| {' | '.join(row)} |" for row in zip(*laid_out, strict=True)]
    return "\n".join([escape(caption), "", *rows, ""])


def latex(columns: list[Column], caption: str, name: str) -> str:
    def escape(text: str, numeric: bool = False) -> str:
        text = _line(text).translate(LATEX)
        if numeric:
            text = re.sub(r"(?<![e-])-(?=\d)", "$-$", text)
        # At the start of a row, LaTeX would take these for options of the line break before it.
        return "{}" + text if text.startswith(("[", "*")) else text

    cells = [[escape(c.title), *(escape(cell, c.numeric) for cell in c.cells)] for c in columns]
    header, *rows = (" & ".join(row) + r" \\" for row in zip(*cells, strict=True))
    alignment = "".join("r" if column.numeric else "l" for column in columns)
    body = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *rows]
    body += [r"\bottomrule", r"\end{tabular}"]
    if sum(max(map(len, [c.title, *c.cells])) + 2 for c in columns) > LATEX_WIDTH:
        body = [r"\resizebox{\linewidth}{!}{%", *body[:-1], body[-1] + "}"]
    head = [r"% Needs \usepackage{booktabs,graphicx}", r"\begin{table}", r"\centering"]
    head += [rf"\caption{{{escape(caption)}}}", rf"\label{{tab:{name}}}"]
    return "\n".join([*head, *body, r"\end{table}", ""])


def _spreadsheet_text(value: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, list | tuple | dict):
        return value_text(value)
    if isinstance(value, str) and FORMULA.match(value) and not NUMBER.fullmatch(value):
        return "'" + value
    return value


def csv(frame: pd.DataFrame, label: str = "") -> str:
    """Every digit of every column. A label of the data, such as "synthetic data", becomes the last one."""
    safe = frame.copy()
    for name, column in frame.items():
        if column.dtype.kind == "M":
            safe[name] = column.astype("string")  # all at once, since a market has one for every bar
        elif not pd.api.types.is_numeric_dtype(column):
            safe[name] = pd.Series([_spreadsheet_text(v) for v in column], frame.index, dtype=object)
    if label:
        safe.insert(safe.shape[1], "data_label", _spreadsheet_text(label), allow_duplicates=True)
    # With this line ending, the csv module quotes both kinds of line break inside a cell.
    return safe.to_csv(index=False, header=[_spreadsheet_text(name) for name in safe], lineterminator="\r\n")
