# Generated from _async/sandbox.py by `make generate`. DO NOT EDIT.
"""A sandbox, and its forks."""

from __future__ import annotations

import base64
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, TypedDict

from .. import api, models, params
from .._results import CommandResult
from .._routes import Call, given
from ..errors import CommandFailed, GloveboxError
from . import runtime
from .client import Client, default_client
from .contexts import Contexts
from .files import Files
from .ports import Ports
from .process import Process

if TYPE_CHECKING:
    from typing_extensions import Unpack


class CellOptions(TypedDict, total=False):
    """`params.CodeRequest` without the code."""

    language: models.CodeLanguage
    context: str
    env: Mapping[str, str]
    timeout_seconds: int
    approval_wait_seconds: int


class Sandbox:
    """An isolated Linux machine. As a context manager, it is deleted at the end of the block.

    `create`, `get` and `list` give one. Calling the class sends no request, and so suits a token that may not read
    the sandbox.
    """

    def __init__(self, client: Client, id: str, info: models.Sandbox | None = None) -> None:
        self.client = client
        self.id = id
        self.files = Files(client, id)
        self.ports = Ports(client, id)
        self.contexts = Contexts(client, id)
        self._info = info

    @classmethod
    def create(cls, *, client: Client | None = None, **options: Unpack[params.CreateSandboxRequest]) -> Sandbox:
        """Returns a new sandbox, ready for a command. The options are the API's, such as `template` and `network`."""
        client = client or default_client()
        info = runtime.undone_if_cancelled(
            client.call(api.create_sandbox(options)), lambda made: cls(client, made.id).delete()
        )
        return cls(client, info.id, info)

    @classmethod
    def get(cls, id: str, *, client: Client | None = None) -> Sandbox:
        """Returns a sandbox that exists, in whichever state."""
        sandbox = cls(client or default_client(), id)
        sandbox.refresh()
        return sandbox

    @classmethod
    def list(
        cls,
        *,
        state: models.SandboxState | None = None,
        labels: Mapping[str, str] | None = None,
        client: Client | None = None,
    ) -> Generator[Sandbox, None]:
        """Yields sandboxes, newest first, without deleted ones."""
        client = client or default_client()
        label = [f"{key}={value}" for key, value in (labels or {}).items()]
        with runtime.owned(client.items(api.list_sandboxes(state=state, label=label))) as found:
            for info in found:
                yield cls(client, info.id, info)

    @property
    def info(self) -> models.Sandbox:
        """The sandbox as it was last seen."""
        if self._info is None:
            raise GloveboxError(f"sandbox {self.id} has not been read; call refresh() first")
        return self._info

    def refresh(self) -> models.Sandbox:
        self._change(api.get_sandbox(self.id))
        return self.info

    def update(self, **changes: Unpack[params.UpdateSandboxRequest]) -> None:
        """Changes the lifetime, the labels or the policy. A field that is given is replaced whole."""
        self._change(api.update_sandbox(self.id, changes))

    def policy(self) -> models.EffectivePolicy:
        """Returns all that holds for the sandbox now, with its profiles and grants."""
        return self.client.call(api.get_sandbox_policy(self.id))

    def ask(self, **request: Unpack[params.AskRequest]) -> models.Approval:
        """Asks for a `host`, a `secret` or a `command`, with a `reason`. `client.approvals.wait` gets the answer."""
        return self.client.call(api.ask_for_approval(self.id, request))

    def run(
        self,
        command: str | Sequence[str],
        *,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        user: str | None = None,
        stdin: str | bytes | None = None,
        timeout_seconds: int | None = None,
        check: bool = False,
        transactional: bool | None = None,
        dry_run: bool | None = None,
        approval_wait_seconds: int | None = None,
    ) -> CommandResult:
        """Runs a command to its end.

        Args:
            command: A line for the shell, or a program and its arguments, which no shell sees.
            timeout_seconds: Kills it and its descendants after this long: 60 unless the operator says otherwise.
            check: Raises `CommandFailed` unless it succeeds.
            transactional: Puts disk and memory back as they were unless it succeeds.
            dry_run: Always puts them back, and lists the `changes`.
            approval_wait_seconds: Waits so long for the decision, should a rule ask for an approval.
        """
        data = stdin.encode() if isinstance(stdin, str) else stdin
        body = given(
            **_command(command),
            cwd=cwd,
            env=env,
            user=user,
            stdin=None if data is None else base64.b64encode(data).decode(),
            encoding="base64",
            timeout_seconds=timeout_seconds,
            transactional=transactional,
            dry_run=dry_run,
            approval_wait_seconds=approval_wait_seconds,
        )
        wait_seconds = (timeout_seconds or 60) + (approval_wait_seconds or 0)
        result = CommandResult.of(self.client.call(api.exec_(self.id, body), wait_seconds=wait_seconds))
        if check and not result.ok:
            raise CommandFailed(result)
        return result

    def start(
        self,
        command: str | Sequence[str],
        *,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        user: str | None = None,
        timeout_seconds: int | None = None,
        open_stdin: bool | None = None,
        wait_for_reader: bool | None = None,
    ) -> Process:
        """Starts a command in the background. It has no time limit, and no input, unless it is given them.

        With `wait_for_reader` it loses no output: as on a pipe, it waits whenever it is far ahead of `output`.
        """
        body = given(
            **_command(command),
            cwd=cwd,
            env=env,
            user=user,
            timeout_seconds=timeout_seconds,
            open_stdin=open_stdin,
            wait_for_reader=wait_for_reader,
        )
        return Process(self.client, self.id, self.client.call(api.start_process(self.id, body)))

    def terminal(self, **options: Unpack[params.CreateTerminalRequest]) -> Process:
        """Starts a process on a terminal: the login shell, unless `command` or `argv` is given."""
        return Process(self.client, self.id, self.client.call(api.create_terminal(self.id, options)))

    def process(self, id: str) -> Process:
        """Returns a process that was started earlier, here or in the sandbox that this one was forked from."""
        return Process(self.client, self.id, self.client.call(api.get_process(self.id, id)))

    def processes(self) -> Generator[Process, None]:
        """Yields the background processes and terminals, oldest first, with those that ended recently."""
        with runtime.owned(self.client.items(api.list_processes(self.id))) as found:
            for info in found:
                yield Process(self.client, self.id, info)

    def run_code(self, code: str, **options: Unpack[CellOptions]) -> models.CodeExecution:
        """Runs a cell in a sandbox of the template `code`. Its variables last, and its failure is in `error`."""
        # A cell may wait for those before it as long as it may run.
        wait_seconds = 2 * (options.get("timeout_seconds") or 60) + (options.get("approval_wait_seconds") or 0)
        return self.client.call(api.run_code(self.id, given(code=code, **options)), wait_seconds=wait_seconds)

    def stream_code(self, code: str, **options: Unpack[CellOptions]) -> Generator[models.CodeEvent, None]:
        """Runs a cell once the iteration begins, and yields what it gives, across broken connections and pauses."""
        return self.client.events(api.stream_code(self.id, given(code=code, **options)))

    def fork(self, count: int = 1, /, **options: Unpack[params.ForkRequest]) -> Forks:
        """Makes `count` copies of the sandbox as it is now, with its processes running: all of them, or none."""
        return runtime.undone_if_cancelled(self._fork({"count": count, **options}), Forks._delete)

    def _fork(self, request: params.ForkRequest) -> Forks:
        forks = self.client.call(api.fork_sandbox(self.id, request))
        return Forks(type(self)(self.client, info.id, info) for info in forks.items)

    def snapshot(self, name: str | None = None, *, memory: bool | None = None) -> models.Snapshot:
        """Saves the sandbox durably while it runs on. `memory=False` saves the disk alone."""
        return self.client.call(api.create_snapshot(self.id, given(name=name, memory=memory)))

    def rollback(self, snapshot: models.Snapshot | str, *, memory: bool | None = None) -> None:
        """Goes back to a snapshot, and loses all that was done since."""
        id = snapshot if isinstance(snapshot, str) else snapshot.id
        self._change(api.rollback_sandbox(self.id, given(snapshot=id, memory=memory)))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Undoes all that happened in the sandbox during the block if it raises an exception.

        Unlike a transactional command, it does not keep other callers out meanwhile, and their work is undone too.
        """
        before = runtime.undone_if_cancelled(
            self.snapshot("transaction"), lambda made: self.client.snapshots.delete(made.id)
        )
        try:
            yield
        except BaseException:
            # If this fails, the snapshot stays, as the only way back.
            self.rollback(before)
            self.client.snapshots.delete(before.id)
            raise
        self.client.snapshots.delete(before.id)

    def pause(self, *, memory: bool | None = None) -> None:
        """Saves the sandbox durably, and frees its CPU and memory. `memory=False` keeps the disk alone."""
        self._change(api.pause_sandbox(self.id, given(memory=memory)))

    def resume(self, *, memory: bool | None = None) -> None:
        """Brings back the sandbox and its processes. `memory=False` boots it afresh from its disk."""
        self._change(api.resume_sandbox(self.id, given(memory=memory)))

    def delete(self) -> None:
        """Deletes the sandbox, in whichever state. Its snapshots and forks live on."""
        self.client.call(api.delete_sandbox(self.id))

    def _change(self, route: Call[models.Sandbox]) -> None:
        self._info = self.client.call(route)

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *_: object) -> None:
        self.delete()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}>"


class Forks(list[Sandbox]):
    """The children of a fork. As a context manager, it deletes them at the end of the block, but for those kept."""

    def __init__(self, children: Iterable[Sandbox]) -> None:
        super().__init__(children)
        self._kept: set[str] = set()

    def keep(self, fork: Sandbox) -> Sandbox:
        """Lets a child outlive the block, and returns it."""
        self._kept.add(fork.id)
        return fork

    def __enter__(self) -> Forks:
        return self

    def __exit__(self, *_: object) -> None:
        self._delete()

    def _delete(self) -> None:
        # The stack goes on to the others if one cannot be deleted.
        with ExitStack() as stack:
            for fork in self:
                if fork.id not in self._kept:
                    stack.enter_context(fork)


def _command(command: str | Sequence[str]) -> dict[str, object]:
    return {"command": command} if isinstance(command, str) else {"argv": list(command)}
