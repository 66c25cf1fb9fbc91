"""Where the service listens and where it keeps tests."""

import socket
from typing import Self

from pydantic import Field, model_validator

from dllm.errors import DllmError
from dllm.settings import Settings

ALL_INTERFACES = ("0.0.0.0", "::")


class ServiceSettings(Settings):
    store: str | None = Field(None, repr=False)
    """sqlite:///PATH or postgresql://USER@HOST/NAME. The default is DLLM_STORE, or service.db under DLLM_HOME."""
    max_exposure: float | None = Field(None, gt=0, le=1)
    """The largest share of tests that any one exercise may be in. By default there is no cap."""
    max_queued: int = Field(2048, ge=1, le=10_000)
    """How many requests a replica holds at once, running or waiting. It refuses more with 429."""
    watch_seconds: float = Field(5, ge=0.05, le=3600)
    """How often a replica looks for a new model, and shares its metrics."""


class ServeSettings(ServiceSettings):
    host: str = Field("127.0.0.1", min_length=1)
    """The address to listen on. The default can be reached only from this machine."""
    port: int = Field(8000, ge=1, le=65535)
    """The port to listen on."""
    replicas: int = Field(1, ge=1, le=64)
    """How many processes answer requests. Each holds a copy of the model."""
    max_replicas: int | None = Field(None, ge=1, le=64)
    """Under load, add replicas up to this many. By default their number is fixed."""
    target_requests: int = Field(16, ge=1)
    """With `max_replicas`, a replica is added once each holds more requests than this."""

    @model_validator(mode="after")
    def _room_to_grow(self) -> Self:
        if self.max_replicas and self.max_replicas < self.replicas:
            raise ValueError(f"max_replicas ({self.max_replicas}) is below replicas ({self.replicas}).")
        return self

    @property
    def url(self) -> str:
        """Where a browser on this machine finds the service."""
        host = "localhost" if self.host in ALL_INTERFACES else self.host
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    def check_address(self) -> None:
        """Raises unless the service could listen here now."""
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            with socket.socket(family) as probe:
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                probe.bind((self.host, self.port))
        except (OSError, TypeError) as error:
            raise DllmError(
                f"Can't listen on port {self.port} of {self.host}: {getattr(error, 'strerror', error)}. "
                "Choose another with --port or --host."
            ) from None
