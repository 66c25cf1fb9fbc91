"""Named kinds of model. A recipe is a set of settings, each of which a user may override."""

from typing import Any, Self

import torch
from pydantic import model_validator

from dllm.data.dataset import Curriculum
from dllm.diagnosis.calibration.hierarchy import BankSettings
from dllm.diagnosis.inductive import Inductive
from dllm.diagnosis.network import NetworkSettings
from dllm.diagnosis.predictor import Predictor, Tensors
from dllm.diagnosis.published.frameworks import FRAMEWORKS
from dllm.diagnosis.published.heads import HEADS
from dllm.diagnosis.published.predictor import Transductive
from dllm.diagnosis.published.settings import PublishedSettings, recipe_name
from dllm.errors import suggestion
from dllm.settings import Settings, merge
from dllm.training.workers import CPU

_PLAIN_BANK = {"guess_and_slip": False, "relations": False, "content": False, "recency": False}

RECIPES: dict[str, dict[str, Any]] = {
    "default": {"bank": {}, "network": {}},
    "bank": {"bank": {}},
    "hierarchical": {"bank": _PLAIN_BANK | {"factors": 6}},
    "quick": {"bank": _PLAIN_BANK | {"factors": 1, "epochs": 2, "learning_rate": 0.25, "averaging": 0.7}},
    "bayesian-irt": {"bank": _PLAIN_BANK | {"factors": 1, "by_concept": False}},
    **{
        recipe_name(framework, head): {"published": {"framework": framework, "head": head}}
        for head in HEADS
        for framework in FRAMEWORKS
    },
}


class Recipe(Settings):
    recipe: str = "default"
    """The kind of model. It gives the starting values of the parts below."""
    bank: BankSettings | None = None
    """The calibrated bank."""
    network: NetworkSettings | None = None
    """The graph-diffusion network that corrects the bank's predictions."""
    published: PublishedSettings | None = None
    """A model from the DLLM paper's table, which takes the place of both."""

    @model_validator(mode="before")
    @classmethod
    def _start_from_recipe(cls, values: dict[str, Any]) -> dict[str, Any]:
        name = str(values.get("recipe", "default"))
        if name not in RECIPES:
            raise ValueError(f"There is no recipe {name!r}.{suggestion(name, RECIPES)}")
        return merge(RECIPES[name], values)

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        if self.published is None:
            if self.bank is None:
                raise ValueError(f"The recipe {self.recipe!r} needs its {next(iter(RECIPES[self.recipe]))} settings.")
        elif self.bank or self.network:
            raise ValueError(f"The recipe {self.recipe!r} can't have both published settings and a bank or network.")
        elif self.published.model_dump(include={"framework", "head"}) != RECIPES[self.recipe].get("published"):
            raise ValueError("Choose a published framework and head by the recipe's name, such as 'dllm-ncdm'.")
        return self

    def check_workers(self, count: int) -> None:
        if self.published:
            self.published.check_workers(count)

    def restore(self, curriculum: Curriculum, ordered: bool, tensors: Tensors, device: torch.device = CPU) -> Predictor:
        if self.published:
            return Transductive.restore(self.published, curriculum, tensors)
        return Inductive.restore(curriculum, ordered, tensors, device)

    @property
    def needs_profiles(self) -> bool:
        if self.published:
            return FRAMEWORKS[self.published.framework].needs_profiles
        return self.network is not None or (self.bank is not None and self.bank.content)
