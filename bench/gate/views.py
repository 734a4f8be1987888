"""A verdict as text, as Markdown and as JUnit XML."""

from collections.abc import Iterator
from xml.etree import ElementTree

from inkmend.core.wording import counted
from inkmend.gate.verdict import GateResult, ScoreCheck, number
from inkmend.reports.notes import printable
from inkmend.reports.tables.table import markdown_table, markdown_text


def text(verdict: GateResult) -> str:
    lines = [_headline(verdict), *(f"- {difference}" for difference in verdict.differences)]
    for sentence, moves in _failures(verdict):
        lines += [f"- {sentence}", *(f"    {move}" for move in moves)]
    return "\n".join(map(printable, lines + verdict.notes))


def markdown(verdict: GateResult) -> str:
    points = [f"- {markdown_text(difference)}" for difference in verdict.differences]
    for sentence, moves in _failures(verdict):
        points += [f"- {markdown_text(sentence)}", *(f"  - {markdown_text(move)}" for move in moves)]
    parts = [f"### {_headline(verdict)}", "\n".join(points), *map(markdown_text, verdict.notes)]
    if verdict.checks:
        rows = [
            ["Method", "Track", "Damage", "Metric", "Baseline", "Run", "Change", "Tolerance", "Result"],
            [*[":--"] * 4, *["--:"] * 4, ":--"],
            *map(_cells, sorted(verdict.checks, key=lambda check: not check.problem)),
        ]
        parts.append(markdown_table(rows))
    return "\n\n".join(filter(None, parts)) + "\n"


def junit(verdict: GateResult) -> str:
    """A test case for the protocol, and one for each score. `printable` drops what XML cannot hold."""
    counts = {
        "tests": str(1 + len(verdict.checks)),
        "failures": str(len(verdict.failures)),
        "errors": str(int(bool(verdict.differences))),
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="bench check", skipped="0")

    def add(group: str, name: str, outcome: str, lines: list[str]) -> None:
        case = ElementTree.SubElement(suite, "testcase", classname=printable(group), name=printable(name))
        if lines:
            detail = ElementTree.SubElement(case, outcome, message=printable(lines[0]))
            detail.text = "\n".join(map(printable, lines))

    add("protocol", "the run is comparable with the baseline", "error", verdict.differences)
    for check in verdict.checks:
        lines = [check.sentence, *check.moves] if check.problem else []
        add(check.place.row, check.place.metric, "failure", lines)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True).decode() + "\n"


def _headline(verdict: GateResult) -> str:
    scores = counted(len(verdict.checks), "score")
    unlike = "Not comparable: the run and the baseline were not measured alike."
    if verdict.differences and verdict.checks:
        return f"{unlike} Of {scores} that could be compared, {len(verdict.failures):,} failed."
    if verdict.differences:
        return unlike
    if verdict.failures:
        return f"Failed: {len(verdict.failures):,} of {scores}."
    return f"Passed: {scores} checked, and none got worse."


def _failures(verdict: GateResult) -> Iterator[tuple[str, list[str]]]:
    """A method that is missing is said to be so once, not once for each metric."""
    alike: dict[tuple[str, str | None, tuple[str, ...]], list[str]] = {}
    for check in verdict.failures:
        alike.setdefault((check.place.row, check.problem, check.moves), []).append(check.place.metric)
    for (row, problem, moves), metrics in alike.items():
        subject = metrics[0] if len(metrics) == 1 else f"each of {', '.join(metrics)}"
        yield f"{subject} of {row} {problem}", list(moves)


def _cells(check: ScoreCheck) -> list[str]:
    numbers = zip((check.before, check.now, check.change, check.allowed), (5, 5, 3, 3), strict=True)
    outcome = "better" if check.better else "passed"
    return [
        *map(markdown_text, check.place),
        *("–" if value is None else number(value, digits) for value, digits in numbers),
        "**failed**" if check.problem else outcome,
    ]
