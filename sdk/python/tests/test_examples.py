import os
import struct
import subprocess
import sys

import pytest

from glovebox import Sandbox
from support import ROOT


@pytest.fixture
def run(tmp_path):
    """Returns a function that runs an example and returns the lines it printed. None may leave a sandbox."""

    def run(example):
        environment = os.environ | {"PYTHONPATH": str(ROOT / "sdk/python/src")}
        command = [sys.executable, "-W", "error", ROOT / "examples" / example]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).splitlines()

    before = {sandbox.id for sandbox in Sandbox.list()}
    yield run
    assert {sandbox.id for sandbox in Sandbox.list()} == before


def test_data_analysis(run, tmp_path):
    lines = run("data_analysis.py")
    assert [line.split() for line in lines[1:5]] == [[n, "9.0", "7.5", "0.82"] for n in ("I", "II", "III", "IV")]
    chart = (tmp_path / "chart.png").read_bytes()
    width, height = struct.unpack(">II", chart[16:24])
    assert chart.startswith(b"\x89PNG")
    assert width > height > 200
    assert len(chart) > 10_000, "a blank picture would compress to less"


def test_best_of_n(run):
    lines = run("best_of_n.py")
    assert lines[:3] == ["candidate 1: FAILED (failures=2)", "candidate 2: OK", "candidate 3: FAILED (failures=1)"]
    assert any(line.startswith("+") and "sorted(numbers)" in line for line in lines)


def test_sub_agent(run):
    assert run("sub_agent.py") == [
        "sub-agent: wrote counts.txt",
        "sub-agent: may not read the other sandbox (not_found)",
        "sub-agent: may not open the network (forbidden)",
        "lead: the commonest word is 'the', 3 times",
        "lead: the audit log has command.exec by word-counter",
        "sub-agent: is shut out (unauthenticated)",
    ]
