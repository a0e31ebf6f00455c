"""Fits ipykernel to a caller who has no screen and no keyboard."""

import asyncio
import contextlib
import logging
import os
import signal
import subprocess
import sys
from collections.abc import Coroutine
from typing import Any

from ipykernel.ipkernel import IPythonKernel
from IPython.core import page
from jupyter_client.session import Session
from traitlets.config import Config

from .forms import data_forms
from .wire import Wire

MAX_ERROR_LENGTH = 32_000


class _PipeSession(Session):  # type: ignore[misc]
    wire: Wire

    def send(self, stream: object, msg_or_type: Any, *args: object, **kwargs: object) -> None:
        if isinstance(msg_or_type, dict) and "data" in msg_or_type["content"]:
            self.wire.send(msg_or_type["msg_type"], {"data": msg_or_type["content"]["data"]})


class Kernel:
    def __init__(self, wire: Wire, scratch: str) -> None:
        self._wire = wire
        self._interruptible = False
        # The loop runs only for a cell that awaits, and between cells. So other cells can call asyncio.run.
        self._loop = asyncio.new_event_loop()
        session = _PipeSession(key=b"", username="")
        session.wire = wire
        config = Config()
        config.HistoryManager.enabled = False
        config.InteractiveShell.ipython_dir = scratch
        config.InteractiveShell.colors = "nocolor"
        config.InteractiveShell.xmode = "Plain"
        # It would otherwise keep every cell's value alive.
        config.InteractiveShell.cache_size = 3
        config.InlineBackend.figure_formats = {"png"}
        environment = dict(os.environ)
        self._kernel = IPythonKernel(session=session, config=config, log=logging.getLogger("ipykernel"))
        # It has told programs to write in colour.
        os.environ.clear()
        os.environ.update(environment)
        self.shell = self._kernel.shell
        self._adapt_shell()
        signal.signal(signal.SIGINT, self._interrupt)

    def _adapt_shell(self) -> None:
        shell = self.shell
        shell.loop_runner = self._run_coroutine
        shell.system = self._run_command
        shell.enable_gui = lambda gui=None: None
        shell.ask_exit = sys.exit
        shell.set_hook("show_in_pager", page.as_hook(page.display_page), 0)
        # Libraries take this for a notebook's sign, and draw widgets that nobody sees.
        shell.config.pop("IPKernelApp", None)
        format_value, show_traceback = shell.display_formatter.format, shell.showtraceback

        def format_with_data(value: object, *args: object, **kwargs: object) -> tuple[object, object]:
            forms, metadata = format_value(value, *args, **kwargs)
            return (data_forms(value) | forms if forms else forms), metadata

        def show_traceback_in_peace(*args: object, **kwargs: object) -> None:
            was, self._interruptible = self._interruptible, False
            try:
                show_traceback(*args, **kwargs)
            finally:
                self._interruptible = was

        shell.display_formatter.format, shell.showtraceback = format_with_data, show_traceback_in_peace

    def _interrupt(self, number: int, frame: object) -> None:
        if self._interruptible:
            raise KeyboardInterrupt

    def _run_command(self, command: str) -> None:
        """Runs the line after a `!`. ipykernel would give it a terminal, on which a prompt waits for ever."""
        self.shell.user_ns["_exit_code"] = subprocess.call(["/bin/bash", "-c", self.shell.var_expand(command, depth=1)])

    def _run_coroutine(self, coroutine: Coroutine[object, object, object]) -> object:
        task = self._loop.create_task(coroutine)
        try:
            return self._loop.run_until_complete(task)
        except KeyboardInterrupt:
            task.cancel()  # It would otherwise go on between cells.
            with contextlib.suppress(asyncio.CancelledError):
                self._loop.run_until_complete(task)
            raise

    def await_request(self) -> None:
        """Lets the tasks of earlier cells run meanwhile."""
        if self._loop.is_closed():
            self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        self._loop.add_reader(self._wire.requests, self._loop.stop)
        with contextlib.suppress(KeyboardInterrupt, SystemExit):  # Of such a task.
            self._loop.run_forever()
        self._loop.remove_reader(self._wire.requests)

    def run(self, code: str) -> None:
        # With a runner of the shell's own, this coroutine never waits.
        execution = self._kernel.do_execute(code, silent=False, allow_stdin=False)
        try:
            try:
                self._interruptible = True
                execution.send(None)
            finally:
                self._interruptible = False
        except StopIteration as done:
            if (reply := done.value)["status"] != "ok":
                self._report(reply["ename"], reply["evalue"], "\n".join(line.rstrip() for line in reply["traceback"]))
        except (Exception, KeyboardInterrupt) as error:
            self._report(type(error).__name__, str(error), "")

    def _report(self, name: str, value: str, traceback: str) -> None:
        name, traceback = (text.replace("_IncompleteInputError", "SyntaxError") for text in (name, traceback))
        error = {"ename": name, "evalue": value[:MAX_ERROR_LENGTH], "traceback": [traceback[-MAX_ERROR_LENGTH:]]}
        self._wire.send("error", error)
