"""Tables as LaTeX that needs booktabs and graphicx alone, and compiles whatever the names are."""

import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from inkmend.reports import notes
from inkmend.reports.comparisons import Mark
from inkmend.reports.leaderboard import Entry

if TYPE_CHECKING:
    from inkmend.reports.tables.tables import Column, Row, Table

_METRICS, _COLUMNS = 6, 12  # in one float
_LINES = 30  # of one float's body, which must fit a page with its notes

_SYMBOLS = {
    **{c: "\\" + c for c in "&%$#_{}"},
    # In braces, so that they join no ligature and are not read as an argument of the \\ before them.
    **{c: f"{{{c}}}" for c in "[]*`"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "†": r"$\dagger$",
    "×": r"$\times$",
    "–": r"\textendash{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0308\u030c\u0327", "`'^~=\"vc", strict=True))
_CJK_FONTS = {"gb2312": "gbsn", "big5": "bsmi"}
_HANZI = r"""% Load CJKutf8 or ctex for the Chinese names; without either, code points stand in.
\ifdefined\xeCJKsetup\providecommand{\inkmendhanzi}[3]{#2}\fi
\ifdefined\ltjsetparameter\providecommand{\inkmendhanzi}[3]{#2}\fi
\ifdefined\CJKfamily\providecommand{\inkmendhanzi}[3]{\begin{CJK}{UTF8}{#1}#2\end{CJK}}\fi
\providecommand{\inkmendhanzi}[3]{[U+#3]}
"""


def escaped(text: str) -> str:
    plain = unicodedata.normalize("NFC", notes.printable(text))
    return re.sub(r"([-',])(?=\1)", r"\1{}", "".join(map(_character, plain)))


def _character(character: str) -> str:
    if character in _SYMBOLS or character.isascii():
        return _SYMBOLS.get(character, character)
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{letter}}}"
    code = f"{ord(character):04X}"
    if unicodedata.east_asian_width(character) in "WF":
        for encoding, font in _CJK_FONTS.items():
            if character.encode(encoding, "ignore"):
                return f"\\inkmendhanzi{{{font}}}{{{character}}}{{{code}}}"
    return f"{{[U+{code}]}}"


def fragment(table: "Table", intervals: bool) -> str:
    """For \\input: one float, or several where the table would not fit a page."""
    parts = [
        (rows, [(label, name) for label in labels for name in metrics])
        for rows in _pages(table.rows, _LINES // 2 if intervals else _LINES)
        for metrics in _even_parts(list(table.metrics), _METRICS)
        for labels in _even_parts(list(table.sections) if table.wide else [""], _COLUMNS // len(metrics))
    ]
    body = "\n".join(
        _float(table, rows, columns, intervals, number) for number, (rows, columns) in enumerate(parts, 1)
    )
    return "% Needs \\usepackage{booktabs,graphicx}.\n" + _HANZI * ("\\inkmendhanzi" in body) + body


def document(stems: list[str]) -> str:
    """A file that compiles as it is, and shows these tables."""
    lines = [
        r"\documentclass{article}",
        r"\usepackage[a4paper,margin=2cm]{geometry}",
        r"\usepackage{booktabs,graphicx,iftex}",
        r"\ifPDFTeX\IfFileExists{c70gbsn.fd}{\usepackage{CJKutf8}}{}",
        r"\else\IfFileExists{ctex.sty}{\usepackage[scheme=plain]{ctex}}{}\fi",
        r"\begin{document}",
        *(rf"\input{{{stem}}}\clearpage" for stem in stems),
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"


def _even_parts(names: list[str], most: int) -> list[list[str]]:
    length = math.ceil(len(names) / math.ceil(len(names) / most))
    return [names[start : start + length] for start in range(0, len(names), length)]


def _pages(rows: list["Row"], room: int) -> Iterator[list["Row"]]:
    """Whole sections where they fit."""
    page: list[Row] = []
    for section in (list(own) for _, own in groupby(rows, key=lambda row: row[0])):
        if page and len(page) + len(section) > room:
            yield page
            page = []
        page += section
        while len(page) > room:
            yield page[:room]
            page = page[room:]
    yield page


def _section_heads(columns: list["Column"]) -> list[str]:
    labels = list(dict.fromkeys(label for label, _ in columns))
    span = len(columns) // len(labels)
    return [
        _line(["", *(rf"\multicolumn{{{span}}}{{c}}{{{escaped(label)}}}" for label in labels)]),
        "".join(
            rf"\cmidrule(lr){{{start}-{start + span - 1}}}" for start in range(2, len(columns) + 2, span)
        ),
    ]


def _float(table: "Table", rows: list["Row"], columns: list["Column"], intervals: bool, number: int) -> str:
    skipped = int(table.wide)  # a wide table has no column for the section
    titles = [table.axis, "Method", *(table.heading(name) for _, name in columns)]
    body, previous = [], None
    for label, method in rows:
        entries = table.entries((label, method), columns)
        if label != previous:
            body.append(r"\midrule")
        names = [escaped(label) * (label != previous), escaped(method.name)]
        body.append(_line([*names, *map(_marked, entries)][skipped:]))
        if intervals:
            body.append(
                _line(["", "", *(rf"{{\scriptsize {_signed(e.interval)}}}" for e in entries)][skipped:])
            )
        previous = label
    labels = dict.fromkeys(place[0] for place in (columns if table.wide else rows))
    metrics = dict.fromkeys(name for _, name in columns)
    below = table.notes([table.sections[label] for label in labels], metrics, intervals)
    lines = [
        r"\begin{table*}[tp]",
        r"\centering",
        rf"\caption{{{escaped(table.caption)}{' Continued.' * (number > 1)}}}",
        rf"\label{{tab:{table.stem}{'-intervals' * intervals}{f'-{number}' * (number > 1)}}}",
        r"\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'ll'[skipped:]}{'r' * len(columns)}}}",
        r"\toprule",
        *(_section_heads(columns) if table.wide else []),
        _line(list(map(escaped, titles[skipped:]))),
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        r"\par\smallskip",
        r"\parbox{\linewidth}{\footnotesize\raggedright",
        *map(escaped, below),
        "}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _marked(entry: Entry) -> str:
    command = {Mark.BEST: "textbf", Mark.SECOND: "underline"}.get(entry.mark)
    text = r"$\infty$" if entry.value == math.inf else _signed(entry.text)
    signs = r"\mathrm{ns}" * (entry.mark == Mark.NOT_SEPARATED) + r"\dagger" * entry.partial
    # \rlap keeps the digits of a column in line.
    return (f"\\{command}{{{text}}}" if command else text) + rf"\rlap{{$^{{{signs}}}$}}" * bool(signs)


def _signed(numbers: str) -> str:
    return numbers.replace("-", "$-$").replace("–", "--")
