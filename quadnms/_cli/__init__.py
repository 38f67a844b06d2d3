"""The `quadnms` command. Each subcommand is a module with `add_arguments` and `execute`."""

import argparse
from collections.abc import Sequence

import quadnms
from quadnms._cli import check, compare, convert, evaluate, run, warm
from quadnms._cli.compiling import announce_compiling
from quadnms._cli.messages import USER_ERRORS, describe, warn, whole_output

_COMMANDS = {
    "run": run,
    "compare": compare,
    "eval": evaluate,
    "convert": convert,
    "check": check,
    "warm": warm,
}


def main(argv: Sequence[str] | None = None) -> int:
    """Return 0 on success, 1 after a bad file or a difference, and 2 for a command that cannot start."""
    parser = argparse.ArgumentParser(prog="quadnms", description=quadnms.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"quadnms {quadnms.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        )
    try:
        with whole_output():
            options = parser.parse_args(argv)
            with announce_compiling():
                status = _COMMANDS[options.command].execute(options)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        return 141
    except KeyboardInterrupt:
        return 130
    except USER_ERRORS as error:
        warn(describe(error))
        return 2
    return status
