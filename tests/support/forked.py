"""Run `stacks` in a fork of a process that has imported it, which saves a third of a small command's time.

All else is as in a real run: the fork has its own folder, variables and streams, and starts the real engines.
"""

import atexit
import multiprocessing
import os
import sys
from functools import cache

from bridge.plugin.fork_server import ForkServer

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([__name__, "tests.support.preloaded"])


def start(arguments, folder, environ, streams, *, prepare=None):
    """`streams` are the files for stdout and stderr. `prepare` is called first, in the fork."""
    process = _CONTEXT.Process(target=_command, args=(arguments, folder, environ, streams, prepare))
    process.start()
    return process


@cache
def shared_plugins():
    """The variables that lead to one fork server for plugins, in place of a new one for every command."""
    server = ForkServer(["s3://"])
    atexit.register(server.close)
    return server.variables()


def use_plugins_of(variables):
    ForkServer.variables = lambda self: variables


def _command(arguments, folder, environ, streams, prepare):
    from stacks.cli import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environ)
    for number, file in enumerate(streams, 1):
        os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), number)
    sys.argv = ["stacks", *arguments]
    if prepare:
        prepare()
    main()
