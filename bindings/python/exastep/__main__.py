"""The `exastep` command of a wheel, which becomes the compiled program."""

import os
import signal
import sys

from exastep._native import FOLDER


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = FOLDER / "bin/exastep"
    os.execv(program, [str(program), *sys.argv[1:]])


if __name__ == "__main__":
    main()
