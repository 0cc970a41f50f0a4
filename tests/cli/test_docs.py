"""The docs' examples run, and their links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = {str(path.relative_to(ROOT)): path for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]}
EXAMPLES = {name: re.findall(r"^```python\n(.*?)^```", path.read_text(), re.M | re.S) for name, path in PAGES.items()}


@pytest.mark.parametrize("name", [name for name in PAGES if EXAMPLES[name]])
def test_a_pages_examples_run_in_turn(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    names = {"__name__": "__main__"}
    for example in EXAMPLES[name]:
        exec(compile(example, name, "exec"), names)


@pytest.mark.parametrize("name", PAGES)
def test_a_pages_links_exist(name):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", PAGES[name].read_text())
    assert [link for link in links if not (PAGES[name].parent / link).exists()] == []
