class Error(ValueError):
    """The input is to blame: a setting, a network, data or a model file."""

class MachineError(RuntimeError):
    """The machine is to blame: a device, a driver, memory or a disk."""
