class Error(Exception):
    """What the command would report, in the same words."""

    __module__ = "kofn"


class InputError(Error, ValueError):
    """The scenario, or a file or an argument that goes with it, must be changed."""

    __module__ = "kofn"


class RunError(Error, RuntimeError):
    """The input was accepted, but the run could not be finished."""

    __module__ = "kofn"


class PolicyError(RunError):
    """A policy broke a rule of the cluster, or stalled."""

    __module__ = "kofn"


class KofnWarning(UserWarning):
    """Something that a reader of the numbers should know."""

    __module__ = "kofn"
