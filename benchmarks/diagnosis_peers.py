"""Trains other libraries' diagnosis models on our split, each with its own network and the settings that suit it."""

import sys
import time
from collections.abc import Callable, Iterator
from unittest.mock import MagicMock

import numpy as np
import torch
from torch import Tensor

from dllm.data.dataset import Dataset, Responses
from dllm.data.splits import Split
from dllm.metrics import auc

Batch = tuple[Tensor, Tensor, Tensor, Tensor]
UNUSED_IMPORTS = """
    accelerate accelerate.utils baize baize.metrics baize.torch baize.torch.functional baize.utils deap deap.gp
    dgl dgl.base dgl.nn.pytorch dgl.utils gdown longling longling.ML.PytorchHelper longling.ML.metrics wandb
    longling.ML.PytorchHelper.toolkit.trainer longling.ML.toolkit.dataset
"""
PATIENCE = 2
LIMIT_SECONDS = 480
"""A peer that is still improving after this long is stopped, so its time is a lower bound."""


def kancd(dataset: Dataset, split: Split) -> dict[str, float]:
    _stand_in_for_unused_imports()
    from EduCDM import KaNCD

    exercises, concepts = dataset.curriculum.q_matrix.shape
    net = KaNCD(exer_n=exercises, student_n=len(dataset.students), knowledge_n=concepts, mf_type="gmf", dim=20).net
    return _train(dataset, split, net, lambda batch: (net(*batch[:3]), 0.0), 128, 0.002)


def orcdf(dataset: Dataset, split: Split) -> dict[str, float]:
    _stand_in_for_unused_imports()
    from inscd.models.graph.orcdf import ORCDF

    class Hub(dict[str, np.ndarray]):
        q_matrix = dataset.curriculum.q_matrix.toarray()

    train, (exercises, concepts) = split.train, Hub.q_matrix.shape
    hub = Hub(train=np.stack([train.student, train.exercise, train.correct], axis=1))
    sizes = {"student_num": len(dataset.students), "exercise_num": exercises, "knowledge_num": concepts}
    graph = {"latent_dim": 32, "gcn_layers": 3, "keep_prob": 0.9, "ssl_temp": 0.8, "ssl_weight": 1e-2}
    head = {"if_type": "NCD_IF", "hidden_dims": [512, 256], "dropout": 0.5}
    net = ORCDF({"datahub": hub, "flip_ratio": 0.1} | sizes | graph | head)

    def forward(batch: Batch) -> tuple[Tensor, Tensor]:
        student, difficulty, discrimination, _, extra = net.extractor.extract(*batch[:3])
        inputs = {"student_ts": student, "diff_ts": difficulty, "disc_ts": discrimination, "q_mask": batch[2]}
        return net.inter_func.compute(**inputs), extra["extra_loss"]

    return _train(dataset, split, net, forward, 4096, 0.004, net.extractor.get_flip_graph)


def _train(
    dataset: Dataset,
    split: Split,
    net: torch.nn.Module,
    forward: Callable[[Batch], tuple[Tensor, Tensor | float]],
    batch_size: int,
    learning_rate: float,
    before_epoch: Callable[[], None] = lambda: None,
) -> dict[str, float]:
    """The test AUC at the best validation AUC, and the CPU seconds of training up to then."""
    q_matrix = torch.tensor(dataset.curriculum.q_matrix.toarray())

    def batches(rows: Responses, size: int) -> Iterator[Batch]:
        for start in range(0, len(rows), size):
            student, exercise, correct, _ = map(torch.tensor, vars(rows[start : start + size]).values())
            yield student, exercise, q_matrix[exercise], correct.float()

    @torch.no_grad()
    def score(rows: Responses) -> float:
        return auc(rows.correct, torch.cat([forward(batch)[0] for batch in batches(rows, 20_000)]).numpy()) or 0.0

    optimiser, rng = torch.optim.Adam(net.parameters(), learning_rate), np.random.default_rng(0)
    seconds, best, stale = 0.0, {"validation_auc": 0.0}, 0
    while seconds < LIMIT_SECONDS and stale < PATIENCE:
        start = time.process_time()
        net.train()
        before_epoch()
        for batch in batches(split.train[rng.permutation(len(split.train))], batch_size):
            optimiser.zero_grad()
            chance, extra_loss = forward(batch)
            (torch.nn.functional.binary_cross_entropy(chance, batch[3]) + extra_loss).backward()
            optimiser.step()
        seconds += time.process_time() - start
        net.eval()
        if (validation_auc := score(split.validation)) > best["validation_auc"]:
            best, stale = {"validation_auc": validation_auc, "auc": score(split.test), "cpu_seconds": seconds}, 0
        else:
            stale += 1
    return best | {"stopped": stale == 0}


def _stand_in_for_unused_imports() -> None:
    """The peers import trackers and downloaders that these models don't use."""
    sys.modules.update({name: MagicMock() for name in UNUSED_IMPORTS.split()})
