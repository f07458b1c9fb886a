"""Keys that are kept in Prefect's Secret blocks."""

import httpx
from prefect.blocks.system import Secret
from prefect.exceptions import ObjectNotFound

from langgap.core.errors import InputError, RunStopped


def read_secret(name: str) -> str | None:
    """Return what the Secret block of this name holds, if there is one."""
    try:
        block = Secret.load(name)
    except httpx.HTTPError:
        raise RunStopped(
            f"Prefect did not answer when asked for the Secret block {name}. Check the server."
        ) from None
    except ValueError as error:
        if isinstance(error.__cause__, ObjectNotFound):
            return None
        block = None  # Pydantic's own message may quote the value.
    key = block.get() if isinstance(block, Secret) else None
    if not isinstance(key, str | int):
        raise InputError(f"The Secret block {name} must hold the key alone, as text.")
    return str(key)
