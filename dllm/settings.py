"""The base of every settings class, and the ways to fill one: a mapping, a YAML file, KEY=VALUE pairs."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self, get_args

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from dllm.errors import DllmError, suggestion

Place = Annotated[str, BeforeValidator(lambda given: os.fspath(given) if isinstance(given, Path) else given)]
"""A path or a URL. It stays text, since Path would mangle a URL."""


class Settings(BaseModel):
    """Each component keeps a subclass beside it, with a docstring under every field."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @classmethod
    def parse(cls, *layers: Mapping[str, Any]) -> Self:
        """Settings from mappings whose keys may be dotted. Later mappings win."""
        try:
            return cls.model_validate(merge(*layers))
        except ValidationError as error:
            raise DllmError("\n".join(cls._explain(problem) for problem in error.errors())) from None

    @classmethod
    def names(cls) -> Iterator[str]:
        """The dotted name of every setting."""
        for name, field in cls.model_fields.items():
            yield name
            for kind in (field.annotation, *get_args(field.annotation)):
                if isinstance(kind, type) and issubclass(kind, Settings):
                    yield from (f"{name}.{inner}" for inner in kind.names())

    @classmethod
    def _explain(cls, problem: Mapping[str, Any]) -> str:
        name = ".".join(map(str, problem["loc"]))
        reason = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            misplaced = [known for known in cls.names() if known.endswith(f".{problem['loc'][-1]}")]
            return f"Unknown setting {name!r}.{suggestion(name, misplaced or cls.names())}"
        if problem["type"] == "missing":
            return f"The setting {name!r} is required."
        return f"Setting {name!r} can't be {problem['input']!r}: {reason}" if name else reason


def merge(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """One nested mapping from several, with dotted keys unfolded. Later layers win."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for dotted, value in layer.items():
            key, _, rest = str(dotted).partition(".")
            value = {rest: value} if rest else value
            if isinstance(value, Mapping):
                value = merge(merged[key] if isinstance(merged.get(key), Mapping) else {}, value)
            merged[key] = value
    return merged


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of a nested mapping, by their dotted names."""
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        values = yaml.safe_load(path.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        raise DllmError(f"Can't read the settings in {path}: {error}") from None
    if not isinstance(values, dict):
        raise DllmError(f"{path} should hold settings as `name: value` lines.")
    return values


def read_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """KEY=VALUE pairs as a mapping. Values stay text, which the settings' own types convert; `null` is None."""
    values: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise DllmError(f"A setting is written KEY=VALUE, not {assignment!r}.")
        values[key.strip()] = None if value == "null" else value
    return values
