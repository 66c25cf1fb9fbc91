"""A language model behind an OpenAI-compatible endpoint."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from threading import Event
from typing import Any

import httpx
from pydantic import BaseModel, Field, HttpUrl, ValidationError, field_validator

from dllm.errors import DllmError
from dllm.profiles.prompts import Form
from dllm.profiles.writing import Chat
from dllm.settings import Settings

KEY_VARIABLE = "DLLM_ENDPOINT_KEY"
TOO_MANY_REQUESTS = 429
PASSING_TROUBLE = {408, TOO_MANY_REQUESTS, 500, 502, 503, 504}
LONGEST_WAIT_SECONDS = 300


class EndpointSettings(Settings):
    url: str | None = None
    """The API's base, such as http://127.0.0.1:8000/v1. Its key, if it needs one, goes in DLLM_ENDPOINT_KEY."""
    timeout: float = Field(default=120, gt=0, le=3600)
    """Seconds to wait for a reply."""
    retries: int = Field(default=5, ge=0, le=100)
    """How often a request is repeated after a time-out, a lost connection, a 429 or a server error."""
    concurrency: int = Field(default=8, ge=1, le=1024)
    """How many requests each engine keeps in flight."""

    @field_validator("url")
    @classmethod
    def _holds_no_secret(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = HttpUrl(url)
        if parts.username or parts.password or parts.query or parts.fragment:
            raise ValueError(f"settings are recorded, so it may hold no password or query. Use {KEY_VARIABLE}")
        return str(parts).rstrip("/")


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


def _read_key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise DllmError(f"{KEY_VARIABLE} may hold only printable ASCII characters.")
    return key


class _Gate:
    """A server that asks one request to wait is asking all of them."""

    def __init__(self) -> None:
        self.stopped = Event()
        self._opens = 0.0

    def close_for(self, seconds: float) -> None:
        self._opens = max(self._opens, time.monotonic() + seconds)

    def wait(self) -> bool:
        """False if the engine was stopped meanwhile."""
        while not self.stopped.is_set() and (left := self._opens - time.monotonic()) > 0:
            self.stopped.wait(left)
        return not self.stopped.is_set()


@dataclass(frozen=True)
class Endpoint:
    name: str
    settings: EndpointSettings
    key: str = field(default_factory=_read_key, repr=False)

    engine = "endpoint"
    gpus = 0

    @property
    def identity(self) -> object:
        return self.engine, self.settings.url, self.name

    @contextmanager
    def start(self, form: Form) -> Iterator[Chat]:
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        limits = httpx.Limits(max_connections=self.settings.concurrency)
        schema = {"name": "profile", "schema": form.schema, "strict": True}
        request = {
            "model": self.name,
            "max_tokens": form.max_tokens,
            "response_format": {"type": "json_schema", "json_schema": schema},
        }
        gate = _Gate()

        def chat(prompts: list[str], temperature: float, seed: int) -> list[str | None]:
            sampling = {"temperature": temperature, "seed": seed}
            bodies = [request | sampling | {"messages": form.messages(prompt)} for prompt in prompts]
            return list(threads.map(lambda body: self._read(self._post(client, body, gate)), bodies))

        with (
            httpx.Client(headers=headers, timeout=self.settings.timeout, limits=limits) as client,
            ThreadPoolExecutor(self.settings.concurrency) as threads,
        ):
            try:
                yield chat
            finally:
                gate.stopped.set()

    def _post(self, client: httpx.Client, body: dict[str, Any], gate: _Gate) -> httpx.Response:
        problem = "is no longer needed"
        for attempt in range(self.settings.retries + 1):
            if not gate.wait():
                break
            wait = min(2**attempt / 2, 30)
            try:
                response = client.post(f"{self.settings.url}/chat/completions", json=body)
            except httpx.RequestError as error:
                problem = f"gave no reply ({type(error).__name__}: {error})"
            else:
                if response.is_success:
                    return response
                problem = f"answered {response.status_code}: {self._excerpt(response)}"
                if response.status_code not in PASSING_TROUBLE:
                    break
                wait = max(wait, _retry_after(response))
                if wait > LONGEST_WAIT_SECONDS:
                    problem = f"asked for a wait of {wait:.0f} seconds, and {problem}"
                    break
                if response.status_code == TOO_MANY_REQUESTS or "Retry-After" in response.headers:
                    gate.close_for(wait)
            if attempt < self.settings.retries:
                gate.stopped.wait(wait)
        raise DllmError(f"The endpoint {self.settings.url} {problem}")

    def _read(self, response: httpx.Response) -> str | None:
        try:
            choice = _Completion.model_validate_json(response.content).choices[0]
        except ValidationError:
            excerpt = self._excerpt(response)
            raise DllmError(f"The endpoint {self.settings.url} didn't send a chat completion: {excerpt}") from None
        return None if choice.finish_reason in ("length", "content_filter") else choice.message.content

    def _excerpt(self, response: httpx.Response) -> str:
        return repr((response.text.replace(self.key, "[key]") if self.key else response.text)[:300])


def _retry_after(response: httpx.Response) -> float:
    """The header gives seconds or a date."""
    value = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return float(value)
    with suppress(ValueError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return 0
