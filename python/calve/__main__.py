#!python
"""Becomes the command that the package carries. As the wheel's script it must start fast, so it does not import it."""

import importlib.util
import os
import signal
import sys

if __name__ == "__main__":
    package = importlib.util.find_spec("calve")
    if not package or not package.origin:
        sys.exit("calve: the Python package is not installed")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that would outlast exec
    os.execv(os.path.join(os.path.dirname(package.origin), "_native", "calve"), ["calve", *sys.argv[1:]])
