"""A verdict as text, as Markdown and as JUnit XML."""

from collections.abc import Iterator
from xml.etree import ElementTree

from inkmend.gate.per_image import ImageChange
from inkmend.gate.verdict import Comparison, Verdict, number
from inkmend.reports.notes import printable
from inkmend.reports.tables.tables import markdown_table, markdown_text


def text(verdict: Verdict) -> str:
    lines = [_headline(verdict), *(f"- {difference}" for difference in verdict.differences)]
    for sentence, moves in _failures(verdict):
        lines += [f"- {sentence}", *(f"    {move}" for move in moves)]
    return "\n".join(map(printable, lines + verdict.notes))


def markdown(verdict: Verdict) -> str:
    points = [f"- {markdown_text(difference)}" for difference in verdict.differences]
    for sentence, moves in _failures(verdict):
        points += [f"- {markdown_text(sentence)}", *(f"  - {markdown_text(move)}" for move in moves)]
    parts = [f"### {_headline(verdict)}", "\n".join(points), *map(markdown_text, verdict.notes)]
    if verdict.comparisons:
        rows = [
            ["Method", "Track", "Damage", "Metric", "Baseline", "Run", "Change", "Tolerance", "Result"],
            [*[":--"] * 4, *["--:"] * 4, ":--"],
            *map(_cells, sorted(verdict.comparisons, key=lambda comparison: not comparison.problem)),
        ]
        parts.append(markdown_table(rows))
    return "\n\n".join(filter(None, parts)) + "\n"


def junit(verdict: Verdict) -> str:
    """A test case for the protocol, and one for each score. `printable` drops what XML cannot hold."""
    counts = {
        "tests": str(1 + len(verdict.comparisons)),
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
    for comparison in verdict.comparisons:
        lines = [comparison.sentence, *map(_move, comparison.moves)] if comparison.problem else []
        add(comparison.place.row, comparison.place.metric, "failure", lines)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True).decode() + "\n"


def _headline(verdict: Verdict) -> str:
    if verdict.differences:
        return "Not comparable: the run and the baseline were not measured alike."
    scores = f"{len(verdict.comparisons):,} score{'s' * (len(verdict.comparisons) > 1)}"
    if verdict.failures:
        return f"Failed: {len(verdict.failures):,} of {scores}."
    return f"Passed: {scores} checked, and none got worse."


def _failures(verdict: Verdict) -> Iterator[tuple[str, list[str]]]:
    """A method that is missing is said to be so once, not once for each metric."""
    alike: dict[tuple[str, str | None, tuple[str, ...]], list[str]] = {}
    for comparison in verdict.failures:
        key = (comparison.place.row, comparison.problem, tuple(map(_move, comparison.moves)))
        alike.setdefault(key, []).append(comparison.place.metric)
    for (row, problem, moves), metrics in alike.items():
        subject = metrics[0] if len(metrics) == 1 else f"each of {', '.join(metrics)}"
        yield f"{subject} of {row} {problem}", list(moves)


def _move(move: ImageChange) -> str:
    change = number(abs(move.now - move.before), 3)
    if move.exact:
        return f"{move.image}: worse by {change}, from {number(move.before)} to {number(move.now)}"
    return f"{move.image}: worse by at least {change}, now {number(move.now)}"


def _cells(comparison: Comparison) -> list[str]:
    before, now = comparison.before, comparison.now
    change = None if before is None or now is None else 0.0 if now == before else now - before
    numbers = zip((before, now, change, comparison.allowed), (5, 5, 3, 3), strict=True)
    return [
        *map(markdown_text, comparison.place),
        *("–" if value is None else number(value, digits) for value, digits in numbers),
        "**failed**" if comparison.problem else "better" if comparison.better else "passed",
    ]
