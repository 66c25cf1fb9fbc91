"""How a command that runs beside the service finds its store."""

from pathlib import Path

from sqlalchemy import URL

from dllm.errors import DllmError
from dllm.service.database import database_url, is_file


def existing_store(store: str | None) -> URL | None:
    """None if the default store was never made. Opening a misspelt one would make it, and find nobody there."""
    url = database_url(store)
    if not is_file(url) or Path(str(url.database)).exists():
        return url
    if store:
        raise DllmError(f"There is no store at {url.database}.")
    return None
