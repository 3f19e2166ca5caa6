"""The command line. Each command parses its flags, calls the library, and prints."""

import sys


def main() -> None:
    try:
        _run()
    except KeyboardInterrupt:  # Also while the imports are under way.
        sys.exit(130)


def _run() -> None:
    from votary.cli.app import app
    from votary.cli.output import fail
    from votary.core.errors import InputError, VotaryError

    try:
        app(prog_name="votary")
    except VotaryError as error:
        fail(str(error), status=2 if isinstance(error, InputError) else 1)
