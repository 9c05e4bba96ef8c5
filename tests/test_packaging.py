"""The base install, from a built wheel and from a git URL, outside the checkout."""

import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
RECORD = {"response": "It opened in 1931.", "samples": ["It opened in 1932."] * 3}


def test_extra_all_holds_every_other():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    assert extras["all"] == [f"dubito[{','.join(name for name in extras if name != 'all')}]"]


def test_the_base_install_is_small_and_checks_without_torch(tmp_path, jsonl, nli):
    def run(*command, check=True):
        return subprocess.run(command, cwd=tmp_path, check=check, capture_output=True, text=True)

    source, environment = tmp_path / "source", tmp_path / "environment"
    shutil.copytree(ROOT / "src", source / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    git = "git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost"
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
        run(*git, *arguments)
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    pip = sys.executable, "-m", "pip", "--python", environment / "bin/python"
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", source)
    dubito = environment / "bin/dubito"

    (wheel,) = tmp_path.glob("*.whl")
    for install in (["-c", ROOT / "constraints.txt", wheel], [f"git+{source.as_uri()}"]):
        run(*pip, "uninstall", "--yes", "dubito")
        run(*pip, "install", *install)
        report = json.loads(run(dubito, "check", jsonl([RECORD]), "-o", "-").stdout)
        assert (report["decision"], report["usage"]["nli_tokens"] > 0) == ("abstain", True)

    files = [path for path in (environment / "lib").rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 400e6
    assert not list(environment.glob("lib/*/site-packages/torch*"))
    asked = run(dubito, "ask", "Hi", check=False)
    assert (asked.returncode, 'pip install ".[local]"' in asked.stderr) == (2, True)
