"""Where the parts of this installation are. math/installation.h describes the layout."""

import os

_PACKAGE = os.path.dirname(os.path.realpath(__file__))
_IN_WHEEL = os.path.join(_PACKAGE, "_native", "lib", "paddle")

# It holds proto/ and, once installed, the extension and the plug-ins. In a checkout it is the root.
RESOURCE_FOLDER = (
    _IN_WHEEL if os.path.isdir(_IN_WHEEL) else os.path.dirname(os.path.dirname(_PACKAGE))
)


def _warn_of_paddlepaddle() -> None:
    """pip lets two distributions write into one `paddle` folder, and says nothing."""
    for entry in os.listdir(os.path.dirname(_PACKAGE)):
        if entry.startswith("paddlepaddle") and entry.endswith("-info"):
            import warnings

            other = entry.partition("-")[0]
            warnings.warn(
                f"paddle-trainer cannot share an environment with {other}, since each overwrites "
                f"the other's files in {_PACKAGE}. Run `pip uninstall {other} paddle-trainer`, "
                "and install them in separate environments.",
                RuntimeWarning,
                stacklevel=1,
            )


if RESOURCE_FOLDER == _IN_WHEEL:
    _warn_of_paddlepaddle()
