"""Installs the SDK as a user would, and runs the examples of the READMEs from their own text."""

import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from glovebox import Sandbox
from support import ROOT

# Only the pinned packages are on offer, so that the test needs no index.
PIP = [sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check", "--no-cache-dir", "--quiet"]
OFFLINE = ["--no-index", "--find-links", Path(sys.prefix, "wheels")]


def examples(readme):
    return re.findall(r"^```python\n(.*?)^```$", (ROOT / readme).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def wheel(folder):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--no-deps", "--wheel-dir", folder, ROOT / "sdk/python"], check=True)
    (built,) = folder.glob("glovebox_sdk-*-py3-none-any.whl")
    return built


def git_url(folder):
    # A repository of the test's own, since the checkout's last commit may lack what is being tested.
    shutil.copytree(ROOT / "sdk/python", folder / "sdk/python")
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init", "--quiet"], ["add", "."], [*identity, "commit", "--quiet", "--message", "SDK"]):
        subprocess.run(["git", *command], cwd=folder, check=True)
    return f"git+{folder.as_uri()}#subdirectory=sdk/python"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_installs_outside_the_checkout_and_runs_the_readmes(source, tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    python = tmp_path / "venv/bin/python"
    subprocess.run(
        [*PIP, "--python", python, "install", *OFFLINE, "--no-compile", source(tmp_path / "source")], check=True
    )
    assert list(tmp_path.glob("venv/lib/*/site-packages/glovebox/py.typed"))
    (licence,) = tmp_path.glob("venv/lib/*/site-packages/glovebox_sdk-*.dist-info/licenses/LICENSE")
    assert licence.read_bytes() == (ROOT / "LICENSE").read_bytes()

    def run(example):
        return subprocess.check_output([python, "-I", "-W", "error", "-c", example], cwd=tmp_path, text=True)

    assert run(examples("README.md")[0]) == "['42', '42', '42']\n"
    assert run(examples("sdk/python/README.md")[0]).strip() == "42"


def test_the_rest_of_the_sdks_readme_runs(sandbox, capsys):
    for example in examples("sdk/python/README.md")[1:]:
        exec(example, {"Sandbox": Sandbox, "sandbox": sandbox})
    printed = capsys.readouterr().out
    for expected in ("CommandResult(exit_code=0", "1\n2\n3\n0\n", "None [[2], [4], [6]]", "\nTrue\n", "\nuser\n"):
        assert expected in printed
