"""The errors that Fairstars raises on purpose. Each message names its cause."""


class FairstarsError(Exception):
    """A failure that the user can act on. The command line prints it without a traceback."""


class InvalidEvent(FairstarsError, ValueError):
    """The event breaks the contract. Trying again cannot help, so it becomes a dead letter."""


class Unavailable(FairstarsError):
    """A server is down, busy or full. The same call may succeed later."""


class SettingsMismatch(FairstarsError):
    """Redis holds ratings made with another model, formula or mapping."""


def missing_extra(user: str, error: ModuleNotFoundError, extra: str) -> FairstarsError:
    return FairstarsError(
        f"{user} needs the package {error.name!r}, which comes with the `{extra}` extra: run "
        f"`pip install '.[{extra}]'` in a checkout of Fairstars"
    )
