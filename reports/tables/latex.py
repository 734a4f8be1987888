"""Tables as LaTeX that needs booktabs and graphicx alone, and compiles whatever the names are."""

import math
import re
import unicodedata
from collections.abc import Iterable

from inkmend.reports import notes
from inkmend.reports.leaderboard import Mark, TableEntry

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho varsigma sigma tau "
    "upsilon varphi chi psi omega epsilon vartheta phi mu Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi "
    "Psi Omega"
)
_SIGNS = "uparrow downarrow rightarrow leftarrow dagger times pm leq geq approx cdot infty ell"
_MATHS = zip(
    "αβγδεζηθικλμνξπρςστυφχψωϵϑϕµΓΔΘΛΞΠΣΥΦΨΩ↑↓→←†×±≤≥≈·∞ℓ", f"{_GREEK} {_SIGNS}".split(), strict=True
)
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
    **{c: f"$\\{command}$" for c, command in _MATHS},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),  # TeX sets these Greek letters as Latin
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


def fragment(floats: list[str]) -> str:
    """For \\input."""
    body = "\n".join(floats)
    return "% Needs \\usepackage{booktabs,graphicx}.\n" + (_HANZI if "\\inkmendhanzi" in body else "") + body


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


def section_heads(labels: list[str], span: int) -> list[str]:
    """Of a wide table: each label stands over so many columns."""
    starts = range(2, 2 + span * len(labels), span)
    return [
        line(["", *(rf"\multicolumn{{{span}}}{{c}}{{{escaped(label)}}}" for label in labels)]),
        "".join(rf"\cmidrule(lr){{{start}-{start + span - 1}}}" for start in starts),
    ]


def row(names: list[str], entries: list[TableEntry], intervals: bool) -> list[str]:
    lines = [line([*map(escaped, names), *map(_marked, entries)])]
    if intervals:
        lines.append(
            line([*("" for _ in names), *(rf"{{\scriptsize {_signed(e.interval)}}}" for e in entries)])
        )
    return lines


def table_float(caption: str, label: str, alignments: str, body: list[str], below: list[str]) -> str:
    """`body` is LaTeX already. The caption and the notes `below` are plain text."""
    lines = [
        r"\begin{table*}[tp]",
        r"\centering",
        rf"\caption{{{escaped(caption)}}}",
        rf"\label{{tab:{label}}}",
        r"\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\toprule",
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


def line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _marked(entry: TableEntry) -> str:
    forms = {Mark.BEST: r"\textbf{{{}}}", Mark.SECOND: r"\underline{{{}}}"}
    text = forms.get(entry.mark, "{}").format(r"$\infty$" if entry.value == math.inf else _signed(entry.text))
    signs = r"\mathrm{ns}" if entry.mark == Mark.NOT_SEPARATED else ""
    if entry.dagger:
        signs += r"\dagger"
    return rf"{text}\rlap{{$^{{{signs}}}$}}" if signs else text  # \rlap keeps a column's digits in line


def _signed(numbers: str) -> str:
    return numbers.replace("-", "$-$").replace("–", "--")
