"""The entry point of the `lyricknn` command, which is compiled into the extension module."""

import signal
import sys

from . import _native


def main() -> int:
    # Python's handler would defer SIGINT until the native call returns.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_cli(_native.__file__, ["lyricknn", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
