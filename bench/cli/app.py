"""The entry point. Each command's module has `add_arguments(parser)` and `main(options) -> exit status`.

They import the heavy packages inside `main`, so that `--help` answers at once.
"""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from inkmend.cli.commands import COMMANDS, add_command, overview
from inkmend.cli.interrupts import interruptible
from inkmend.core.errors import BadInput, InkmendError, is_out_of_gpu_memory
from inkmend.core.system.thread_settings import thread_defaults


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message} (see `{self.prog} --help`)")


def build_parser() -> argparse.ArgumentParser:
    from inkmend import __version__

    examples = {name: example for job in COMMANDS.values() for name, example in job.items()}
    modules = {name: import_module(f"inkmend.cli.{name}") for name in examples}
    purposes = {name: module.__doc__ or "" for name, module in modules.items()}
    parser = _Parser(
        prog="bench",
        description="A benchmark for restoring damaged Chinese paintings.",
        epilog=overview(purposes),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"inkmend {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True, help="one of those below")
    for name, module in modules.items():
        command = add_command(commands, name, purposes[name], examples[name])
        module.add_arguments(command)
        command.set_defaults(main=module.main)
    return parser


@thread_defaults()
def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:  # the process is ours
        # Once PyTorch is loaded, each full search for reference cycles takes a fifth of a second.
        gc.set_threshold(20_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a legacy code page lacks arrows and Chinese names
        sys.stdout.reconfigure(errors="replace")
    try:
        with interruptible():
            options = vars(build_parser().parse_args(arguments))
            status = int(options.pop("main")(options))
            sys.stdout.flush()
            return status
    except InkmendError as error:
        return _fail(str(error), error.status, *getattr(error, "__notes__", ()))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), BadInput.status)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not is_out_of_gpu_memory(error):
            raise
        place = "the machine" if isinstance(error, MemoryError) else "the GPU"
        return _fail(f"{place} ran out of memory; use a smaller size, tile or batch", BadInput.status)


def _fail(message: str, status: int, *notes: str) -> int:
    with suppress(OSError):
        print(f"bench: {' '.join(message.splitlines())}", *notes, sep="\n", file=sys.stderr)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # it leads to a full disk or a closed pipe, and Python would try again as it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return status
