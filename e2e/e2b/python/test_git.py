import pytest
from e2b import GitUpstreamException, Sandbox


def test_git_against_a_repository_in_the_sandbox(sandbox: Sandbox) -> None:
    git, remote, first, second = sandbox.git, "/tmp/git/remote.git", "/tmp/git/first", "/tmp/git/second"
    git.init(remote, bare=True, initial_branch="main")
    git.init(first, initial_branch="main")
    git.configure_user("Test", "test@example.com", scope="local", path=first)
    sandbox.files.write(f"{first}/README", "one")
    assert git.status(first).untracked_count == 1
    git.add(first)
    git.commit(first, "It's the first")
    git.remote_add(first, "origin", remote)
    with pytest.raises(GitUpstreamException):
        git.push(first, set_upstream=False)
    git.push(first, remote="origin", branch="main")

    git.clone(remote, second)
    sandbox.files.write(f"{first}/README", "two")
    git.add(first)
    git.commit(first, "The second")
    git.push(first)
    git.pull(second)
    assert sandbox.files.read(f"{second}/README") == "two"
    git.create_branch(second, "topic")
    branches = git.branches(second)
    assert (branches.current_branch, sorted(branches.branches)) == ("topic", ["main", "topic"])
