"""What a sweep tries: its settings, the papers' grids, and the candidates drawn from them."""

import math
from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import chain, islice, zip_longest
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from dllm.errors import DllmError
from dllm.pipeline import TrainSettings
from dllm.settings import Settings, flatten

Kind = Literal["diagnosis", "assessment"]
Grid = dict[str, list[Any]]
Candidate = dict[str, Any]
"""Values by their dotted names."""

MOST_CANDIDATES = 2000
MOST_COMBINATIONS = 1_000_000

PARTS = {"diagnosis": ("bank", "network", "published"), "assessment": ("bank", "policy", "selection")}
"""What a sweep may vary. Anything else would change the rows that trials share, or leave the score as it is."""
SELECTOR_OF = {"policy.": "learned", "selection.score.": "score"}
"""The one selector on which these settings act."""

DIAGNOSIS_GRID: Grid = {
    "alignment.weight": [5e-4, 1e-3, 2e-3],
    "alignment.unconditional_weight": [0.05, 0.1, 0.2, 0.4],
    "learning_rate": [0.01, 0.02, 0.04],
}
ASSESSMENT_GRIDS: list[Grid] = [
    {"selection.selector": ["variance"]},
    {"selection.score.information": [0.6, 0.7, 0.8], "selection.score.uncertainty": [0.2, 0.3, 0.4]},
    {
        "policy.graph_penalty": [0.001, 0.01, 0.1],
        "policy.entropy_bonus": [0.01, 0.05, 0.1],
        "policy.temporal_penalty": [0.005, 0.02, 0.05],
    },
]


def _listed(value: Any) -> Any:
    """`--set` gives a list as text with commas, and one value needs no brackets."""
    return value.split(",") if isinstance(value, str) else value if isinstance(value, list | tuple) else [value]


class SweepSettings(Settings):
    sweep: Kind = "diagnosis"
    """What to tune: `diagnosis`, by validation AUC, or `assessment`, by AUC after 10 questions."""
    grid: Annotated[list[dict[str, Any]], BeforeValidator(_listed)] | None = None
    """Settings, each with the values to try; or a list of such grids. By default, the papers'."""
    trials: int | None = Field(None, ge=1, le=MOST_CANDIDATES)
    """How many of the grid's candidates to try, each at every noise level. By default, all."""
    minutes: float | None = Field(None, gt=0)
    """End the search after this long, or once there is a winner if that is later."""
    noise_levels: Annotated[list[Annotated[float, Field(ge=0, le=1)]], BeforeValidator(_listed)] = Field(
        [0.0, 0.05, 0.1, 0.15], min_length=1, max_length=12
    )
    """The shares of false answers among the training rows under which every candidate is tried."""
    grace: int = Field(6, ge=1, le=10_000)
    """The pass at which ASHA first compares trials. Much earlier, every network still scores as the bank does."""
    reduction: int | None = Field(2, ge=2, le=100)
    """ASHA keeps one trial in this many, and compares again after this many times the passes. Null stops none."""

    def candidates(self, base: Mapping[str, Any]) -> list[Candidate]:
        """In an order that the seed fixes, so that more `trials` extend fewer. The grids take turns."""
        given = TrainSettings.parse(base)
        grids = [self._checked(grid) for grid in self.grid or self._papers_grids(given)]
        drawn = filter(None, chain.from_iterable(zip_longest(*(_draw(grid, base, given.seed) for grid in grids))))
        candidates = list(islice(_distinct(drawn), self.trials or MOST_CANDIDATES + 1))
        if len(candidates) > MOST_CANDIDATES:
            raise DllmError(f"The grid has over {MOST_CANDIDATES:,} candidates. Say with --trials how many to try.")
        return candidates

    def _papers_grids(self, given: TrainSettings) -> list[Grid]:
        if self.sweep == "assessment":
            return ASSESSMENT_GRIDS
        if not (given.network or given.published):
            raise DllmError(
                f"The recipe {given.recipe!r} has no network, so the paper's grid doesn't apply. "
                "Give a grid, such as --set grid.bank.factors=4,8,16."
            )
        part = "published" if given.published else "network"
        return [{f"{part}.{name}": values for name, values in DIAGNOSIS_GRID.items()}]

    def _checked(self, given: Mapping[str, Any]) -> Grid:
        grid = {name: _listed(values) for name, values in flatten(given)}
        if not grid or not all(grid.values()):
            raise DllmError("A grid needs at least one setting, and at least one value for each.")
        if math.prod(map(len, grid.values())) > MOST_COMBINATIONS:
            raise DllmError(f"A grid may have {MOST_COMBINATIONS:,} combinations at most.")
        for name in grid:
            if not name.startswith(tuple(f"{part}." for part in PARTS[self.sweep])):
                hint = " Noise is a condition: set noise_levels." if name == "noise" else ""
                parts = ", ".join(PARTS[self.sweep])
                raise DllmError(f"The {self.sweep} sweep can't vary {name!r}, only the settings under {parts}.{hint}")
        for prefix, selector in SELECTOR_OF.items():
            named = any(name.startswith(prefix) for name in grid)
            if named and grid.setdefault("selection.selector", [selector]) != [selector]:
                raise DllmError(
                    f"{prefix}* acts only on the selector {selector!r}, so give it a grid of its own: "
                    "`grid` may be a list of grids."
                )
        return grid


def _draw(grid: Grid, base: Mapping[str, Any], seed: int) -> Iterator[Candidate]:
    """The values that hold without tuning come first if the grid has them, as the mark to beat."""
    first = {name: values[0] for name, values in grid.items()}

    def parsed(name: str, changes: Candidate) -> Any:
        return reduce(dict.__getitem__, name.split("."), TrainSettings.parse(base, changes).model_dump(mode="json"))

    typed = {name: [parsed(name, first | {name: value}) for value in values] for name, values in grid.items()}
    parts = {name.partition(".")[0]: {} for name in grid}  # type: ignore[var-annotated]
    usual = {name: parsed(name, parts) for name in grid}
    usual |= {name: values[0] for name, values in typed.items() if len(values) == 1}
    if all(usual[name] in values for name, values in typed.items()):
        yield usual
    shape = [len(values) for values in grid.values()]
    for number in np.random.default_rng(seed).permutation(math.prod(shape)):
        yield {name: typed[name][place] for name, place in zip(grid, np.unravel_index(number, shape), strict=True)}


def _distinct(candidates: Iterator[Candidate]) -> Iterator[Candidate]:
    seen = set()
    for candidate in candidates:
        if (key := repr(sorted(candidate.items()))) not in seen:
            seen.add(key)
            yield candidate
