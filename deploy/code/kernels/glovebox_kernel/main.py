"""Starts the kernel, and obeys the guest daemon's records."""

import contextlib
import gc
import importlib
import io
import os
import shutil
import sys
import tempfile
import time
import warnings

from .forms import data_forms
from .jupyter import Kernel
from .seeds import Seeds
from .wire import Wire

FONT_CACHE = "/home/user/.cache/matplotlib"


def main() -> None:
    nonce, *options = sys.argv[1:]
    del sys.argv[1:]
    wire = Wire(nonce)
    os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")
    kernel, seeds = Kernel(wire, _make_scratch()), Seeds()
    warnings.filterwarnings("ignore", message="To exit: use")
    if "--warm" in options:
        with contextlib.suppress(Exception):  # A template that is built on this one may lack the packages.
            _warm_up(kernel)
    sys.path.insert(0, "")
    wire.settle()
    pid = os.getpid()
    while True:
        kernel.await_request()
        _serve_cell(wire, kernel, seeds)
        if os.getpid() != pid:
            os._exit(0)  # The cell has forked.
        wire.settle()


def _make_scratch() -> str:
    """Returns a folder that is writable under any filesystem policy, and sends libraries there if it must."""
    scratch = f"/dev/shm/glovebox-kernel-{os.getuid()}"
    os.makedirs(scratch, mode=0o700, exist_ok=True)
    try:
        tempfile.gettempdir()
    except FileNotFoundError:
        tempfile.tempdir = scratch
    if "MPLCONFIGDIR" not in os.environ and not os.access(os.path.expanduser("~"), os.W_OK):
        os.environ["MPLCONFIGDIR"] = scratch
        with contextlib.suppress(OSError):
            shutil.copytree(FONT_CACHE, scratch, dirs_exist_ok=True)
    return scratch


def _warm_up(kernel: Kernel) -> None:
    """Does what a first table and chart would, and leaves no name behind."""
    pandas, pyplot = importlib.import_module("pandas"), importlib.import_module("matplotlib.pyplot")
    frame = pandas.DataFrame({"a": [1, 2]})
    kernel.shell.display_formatter.format(frame)
    figure = frame.plot().figure
    figure.savefig(io.BytesIO(), format="png", bbox_inches="tight")
    data_forms(figure)
    pyplot.close("all")
    kernel.shell.run_cell("pass", store_history=False)
    gc.collect()
    # A later collection would write to each of these pages, which forks could then no longer share.
    gc.freeze()


def _serve_cell(wire: Wire, kernel: Kernel, seeds: Seeds) -> None:
    lent: dict[str, str | None] = {}
    while (record := wire.read())[0] != "run":
        kind, body = record
        name, _, value = body.partition("=")
        if kind == "lend":
            lent[name] = os.environ.get(name)
        if kind in ("set", "lend", "unset"):
            _set_variable(name, None if kind == "unset" else value)
        elif kind == "reseed":
            seeds.renew()
    importlib.invalidate_caches()  # A command may have installed something.
    kernel.run(record[1])
    for name, before in lent.items():
        _set_variable(name, before)


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
    if name == "TZ":
        time.tzset()
