"""Helpers that data providers and scripts import."""


def run_check() -> None:
    """Trains a small network on the device of `paddle.init`, and compares the result with NumPy's.

    It says so if all is well, and raises otherwise.
    """
    from paddle.v2.self_check import run  # providers import this package without NumPy

    run()
