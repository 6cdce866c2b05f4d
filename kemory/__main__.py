"""Sends hooks and the bridge down the fast lane, and everything else to the commands."""

import gc
import sys

from kemory import __version__, process
from kemory.errors import UsageError
from kemory.flags import take_global


def main() -> int:
    # Starting up makes many objects and little garbage; looking for it is a tenth of a command.
    gc.set_threshold(100_000)
    process.prepare()
    try:
        return _dispatch()
    except KeyboardInterrupt:
        return process.INTERRUPTED
    finally:
        process.flush()


def _dispatch() -> int:
    try:
        flags, arguments = take_global(sys.argv[1:])
    except UsageError as error:
        if "hook" in sys.argv[1:]:
            return 0  # Any other status makes some clients drop the user's prompt.
        print(f"Error: {error}", file=sys.stderr)
        return error.exit_code

    wants_help = "-h" in arguments or "--help" in arguments
    if arguments[:1] == ["hook"] and arguments[1:] and not wants_help:
        from kemory.hook.run import run_hook

        run_hook(arguments[1:], flags.get("env"))
    if arguments == ["mcp", "serve"]:
        from kemory.bridge.serve import serve

        return serve(flags.get("env"))
    if arguments in (["-v"], ["--version"]) and flags.get("output") != "json":
        print(f"kemory, version {__version__}")
        return 0

    from kemory.cli.app import run

    status = run(arguments, flags)
    gc.freeze()
    return status


if __name__ == "__main__":
    sys.exit(main())
