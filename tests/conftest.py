"""Tests send signals to the programs that they start, which inherit what this process ignores."""

import signal

# A shell starts its background jobs with SIGINT ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
