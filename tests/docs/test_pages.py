import re
import shlex
from pathlib import Path

import pytest

from inkmend.cli.app import build_parser
from inkmend.cli.commands import COMMANDS
from inkmend.reproduce.catalog import TABLES

ROOT = Path(__file__).resolve().parents[2]
NAMES = [name for job in COMMANDS.values() for name in job]


def files(*patterns):
    return [path.relative_to(ROOT).as_posix() for each in patterns for path in sorted(ROOT.glob(each))]


def words(*patterns):
    return sum(len((ROOT / name).read_text(encoding="utf-8").split()) for name in files(*patterns))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.prose)


def help_of(command, capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args([*command.split(), "--help"])
    return capsys.readouterr().out


@pytest.mark.parametrize("name", files("README*.md", "docs/**/*.md"))
def test_links_lead_somewhere_and_commands_parse(name, page_of):
    page, parser = page_of(name), build_parser()
    for file, anchor in links(page):
        target = page.path.parent / file if file else page.path
        assert target.exists(), file
        assert not anchor or anchor in anchors(page_of(target)), f"{file}#{anchor}"
    for line in page.commands():
        if command := re.search(r"(?:^|bin/)bench (.*)", line):
            assert parser.parse_args(shlex.split(command[1], comments=True)).main


def test_the_options_that_the_guides_mention_exist(page_of, capsys):
    helps = "".join(help_of(command, capsys) for command in [*NAMES, "study make"])
    for name in files("README*.md", "docs/start.md", "docs/guides/*.md"):
        mentioned = re.findall(r"(?<=[` ])--[a-z][a-z-]+", page_of(name).prose)
        assert set(mentioned) <= set(re.findall(r"--[a-z-]+", helps)), name


def test_every_picture_is_shown(page_of):
    shown = {
        Path(file).name
        for name in files("*.md", "docs/**/*.md", "recipes/**/*.md")
        for file, _ in links(page_of(name))
    }
    assert {path.name for path in ROOT.glob("docs/images/*")} <= shown


def test_the_pages_that_the_code_names_exist():
    sources = files(*(f"{top}/**/*.py" for top in "bench baselines datasets masks methods reports".split()))
    for source in sources:
        for page in re.findall(r"docs/[\w/-]+\.md", (ROOT / source).read_text(encoding="utf-8")):
            assert (ROOT / page).is_file(), source


def test_the_manual_stays_short():
    assert [name for name in files("docs/start.md", "docs/guides/*.md") if words(name) >= 700] == []
    assert words("docs/start.md", "docs/guides/*.md") < 7_000
    assert words("docs/**/*.md") < 26_000


def test_the_two_readmes_have_the_same_commands_links_and_figures(page_of):
    english, chinese = page_of("README.md"), page_of("README.zh.md")
    assert english.commands() and english.blocks == chinese.blocks
    assert links(english)[1:] == links(chinese)[1:]  # the first leads to the other language
    for pattern in (r"`[^`]+`", r"\d+\.\d+"):
        assert sorted(re.findall(pattern, english.prose)) == sorted(re.findall(pattern, chinese.prose))


def test_the_readmes_scores_are_the_leaderboards(page_of):
    leaderboard = page_of("docs/results/leaderboard.md").text
    rows = re.findall(r"^\|(`[\w-]+`)[^|]*\|([\d.|]+)\|$", page_of("README.md").text, re.M)
    assert rows
    for method, values in rows:
        own = " ".join(re.findall(rf"^\| ?{method} ?\|.*", leaderboard, re.M))
        assert all(f" {value} ±" in own for value in values.split("|")), method


def test_the_count_of_verdicts_is_that_of_their_table(page_of):
    readme, page = (" ".join(page_of(name).text.split()) for name in ("README.md", "docs/results/papers.md"))
    verdicts = re.findall(r"\| ?(Supported|Contradicted|Smaller|Undecided)", page)
    total, undecided = sum(len(table.claims) for table in TABLES.values()), verdicts.count("Undecided")
    assert len(verdicts) == total
    assert f"{total - undecided} of the {total} claims have a verdict**, and {undecided} are" in page
    assert f"{total} claims, [{total - undecided} have a verdict]" in readme


def test_help_and_the_reference_group_every_command_alike(page_of, capsys):
    modules = [
        path for path in ROOT.glob("bench/cli/*.py") if "\ndef add_arguments(" in path.read_text("utf-8")
    ]
    assert sorted(NAMES) == sorted(path.stem for path in modules)
    shown, page = help_of("", capsys), page_of("docs/reference/commands.md").text
    for job, names in COMMANDS.items():
        assert re.findall(r"^  (\w+)", shown.split(f"{job}:")[1].split("\n\n")[0], re.M) == list(names)
        assert re.findall(r"`(\w+)`", re.search(f"{job}.*", page)[0]) == list(names)


@pytest.mark.parametrize("command", [*NAMES, "study make", "study score"])
def test_help_ends_with_an_example_of_its_command(command, capsys):
    *_, title, example = help_of(command, capsys).splitlines()
    assert title == "example:" and example.startswith(f"  bench {command} ")
    assert build_parser().parse_args(shlex.split(example)[1:]).main


def test_the_site_has_the_options_and_the_linked_files_and_loads_nothing_from_other_hosts(tmp_path):
    build, config = (pytest.importorskip(f"mkdocs.{name}") for name in ("commands.build", "config"))
    build.build(config.load_config(str(ROOT / "mkdocs.yml"), site_dir=str(tmp_path)))
    assert "--mask-ratio" in (tmp_path / "reference/commands/index.html").read_text(encoding="utf-8")
    assert 'href="repository/CHANGELOG/"' in (tmp_path / "index.html").read_text(encoding="utf-8")
    assert (tmp_path / "repository/CHANGELOG/index.html").is_file()
    assert "--mask-ratio" in (tmp_path / "search/search_index.json").read_text(encoding="utf-8")
    for page in tmp_path.rglob("*.html"):
        assert not re.search(r'<(script|link|img)[^>]*"(https?:)?//', page.read_text(encoding="utf-8")), page
