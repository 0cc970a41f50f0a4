"""What an install holds, and that it runs from another folder."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = ("assets", "cli", "envs", "evolution")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The working tree, committed to a new repository and installed from its git URL, which builds the wheel."""
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for name in PACKAGES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    for words in ("init -q", "add .", "-c user.name=test -c user.email=test@localhost commit -qm test"):
        subprocess.run(["git", *words.split()], cwd=source, check=True)
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--no-compile", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, f"git+{source.as_uri()}"], check=True)
    return source, target


def test_no_module_or_asset_is_missing(installed):
    source, target = installed

    def files(root):
        return {path.relative_to(root) for name in PACKAGES for path in (root / name).rglob("*") if path.is_file()}

    assert files(target / "roadbed") == files(source)
    assert not set(PACKAGES) & {path.name for path in target.iterdir()}


def test_it_evolves_in_a_folder_that_has_its_own_envs(installed, tmp_path):
    for name in PACKAGES:
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise ImportError('the user\\'s own package')")
    (tmp_path / "small.toml").write_text("budget = 300\nspans = { seconds = 1, recorded = 2, validation = 2 }")
    environment = os.environ | {"PYTHONPATH": str(installed[1])}
    code = "import roadbed.cli.main as cli; assert 'site' in cli.__file__; raise SystemExit(cli.main())"
    words = [sys.executable, "-c", code, "evolve", "small.toml", "--tiers", "coverage", "--json"]
    done = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert (done.returncode, "Traceback" in done.stderr, "pybullet" in done.stderr) == (0, False, False)
    assert json.loads(done.stdout)["validation"]["embodied"]["coverage"] > 0.3
    assert (tmp_path / "runs/small/report.html").is_file()


def test_envs_never_imports_evolution_or_the_command_line():
    for path in (ROOT / "envs").rglob("*.py"):
        assert "from roadbed.evolution" not in path.read_text() and "from roadbed.cli" not in path.read_text(), path
