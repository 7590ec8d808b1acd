"""The wheel's `muster` command. It stands beside the client, which would take long to import."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "muster", "bin", "muster")
    os.execv(program, [program, *sys.argv[1:]])
