"""The manual against the tree and the program: its links, its first steps, and the names on the architecture page."""

import re

from support.paths import BINARY, ROOT
from support.warehouse import Exit, finish, start

PAGES = [
    *ROOT.glob("*.md"),
    *(page for folder in ("docs", "examples", "src") for page in (ROOT / folder).rglob("*.md")),
]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each local link, images apart, as the file that it leads to, and its anchor or ''."""
    found = re.findall(r"(?<!!)\[[^\[\]]*\]\((?!\w+://)([^)#\s]*)#?([^)\s]*)\)", page.read_text())
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def test_every_link_leads_somewhere():
    dead = [
        (page.name, target.name, anchor)
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert dead == []


def test_the_readme_lists_every_page():
    assert set((ROOT / "docs").glob("*.md")) - {target for target, _ in links(ROOT / "README.md")} == set()


def test_the_first_steps_run_as_written(tmp_path):
    page = (ROOT / "docs/first-steps.md").read_text()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/calve").symlink_to(BINARY.resolve())

    def shell(commands, expect=Exit.OK):
        return finish(start(["bash", "-ec", f'PATH="$PWD/bin:$PATH"\n{commands}'], cwd=tmp_path), expect)

    for language, block in re.findall(r"```(sh|console)\n(.*?)```", page, re.DOTALL):
        if language == "sh":
            guesses = re.findall(r"^  columns .*", shell(block).stdout, re.MULTILINE)
            assert all(line in page for line in guesses)
        else:
            command, message = block.removeprefix("$ ").split("\n", 1)
            assert shell(command, Exit.BAD_DATA).stderr == message
    assert len((tmp_path / "sales.csv").read_text().splitlines()) == 4


def test_the_architecture_page_names_what_exists():
    page = (ROOT / "docs/architecture.md").read_text()
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.c"))
    defined = set(re.findall(r"^\w[^\n(=]*?(\w+)\(", source, re.MULTILINE))
    functions, paths = re.findall(r"`(\w+)\(\)`", page), re.findall(r"`(\w+/[\w./]*)`", page)
    assert functions
    assert [name for name in functions if name not in defined] == []
    files = [path for path in paths if not path.endswith(".csv")]
    assert [path for path in files if not (ROOT / "src" / path).exists() and not (ROOT / path).exists()] == []
