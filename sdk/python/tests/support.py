import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PATIENCE = 120


def eventually(check):
    """Returns the first true value of check."""
    deadline = time.monotonic() + PATIENCE
    while not (value := check()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def text(steps):
    return "".join(step.data for step in steps)
