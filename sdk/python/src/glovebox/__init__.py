"""Isolated Linux machines for AI agents.

from glovebox import Sandbox

with Sandbox.create() as sandbox:
    print(sandbox.run("uname -a").stdout)
"""

__version__ = "0.1.0"

from . import api, errors, models, params
from ._async.client import AsyncClient
from ._async.files import AsyncFiles
from ._async.process import AsyncProcess
from ._async.sandbox import AsyncForks, AsyncSandbox
from ._async.volume_files import AsyncVolumeFiles
from ._async.volumes import AsyncVolume
from ._results import CommandResult, Output
from ._sync.client import Client
from ._sync.files import Files
from ._sync.process import Process
from ._sync.sandbox import Forks, Sandbox
from ._sync.volume_files import VolumeFiles
from ._sync.volumes import Volume
from .errors import APIError, GloveboxError

__all__ = [
    "APIError",
    "AsyncClient",
    "AsyncFiles",
    "AsyncForks",
    "AsyncProcess",
    "AsyncSandbox",
    "AsyncVolume",
    "AsyncVolumeFiles",
    "Client",
    "CommandResult",
    "Files",
    "Forks",
    "GloveboxError",
    "Output",
    "Process",
    "Sandbox",
    "Volume",
    "VolumeFiles",
    "api",
    "errors",
    "models",
    "params",
]
