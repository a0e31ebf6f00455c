"""Tries several fixes for a bug at once, each in a fork of one sandbox, and keeps the fork whose tests pass."""

import asyncio

from glovebox import AsyncSandbox, CommandResult

BUGGY = """\
def median(numbers):
    return numbers[len(numbers) // 2]
"""

TESTS = """\
import unittest

from stats import median


class Median(unittest.TestCase):
    def test_unsorted(self):
        self.assertEqual(median([9, 1, 2]), 2)

    def test_even_length(self):
        self.assertEqual(median([1, 2, 4, 9]), 3)
"""

# A model would propose these.
CANDIDATES = [
    """\
def median(numbers):
    return sum(numbers) / len(numbers)
""",
    """\
def median(numbers):
    ordered, middle = sorted(numbers), len(numbers) // 2
    return (ordered[middle] + ordered[~middle]) / 2
""",
    """\
def median(numbers):
    return sorted(numbers)[len(numbers) // 2]
""",
]


async def attempt(fork: AsyncSandbox, candidate: str) -> CommandResult:
    await fork.files.write("project/stats.py", candidate)
    return await fork.run("python3 -m unittest", cwd="project", timeout_seconds=30)


async def search(sandbox: AsyncSandbox) -> AsyncSandbox:
    """Returns the first fork whose tests pass. The others are deleted."""
    async with await sandbox.fork(len(CANDIDATES)) as forks:
        results = await asyncio.gather(*map(attempt, forks, CANDIDATES))
        for number, result in enumerate(results, 1):
            print(f"candidate {number}:", "timed out" if result.timed_out else result.stderr.splitlines()[-1])
        for fork, result in zip(forks, results, strict=True):
            if result.ok:
                return forks.keep(fork)
    raise SystemExit("No candidate passes the tests.")


async def main() -> None:
    # The set-up is paid for once, however many forks there are.
    async with await AsyncSandbox.create() as sandbox:
        await sandbox.files.write("project/stats.py", BUGGY)
        await sandbox.files.write("project/test_stats.py", TESTS)
        await sandbox.run("git init --quiet && git add .", cwd="project", check=True)
        winner = await search(sandbox)

    # The winner is a whole machine that outlives its parent, so the work could go on there.
    async with winner:
        print((await winner.run("git diff", cwd="project", check=True)).stdout)


asyncio.run(main())
