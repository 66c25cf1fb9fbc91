"""Starts the bank and the network from an earlier model's. Exercises and concepts that are new start as usual."""

import math

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.linalg import splu
from torch import Tensor

from dllm.bank.cells import row_shares
from dllm.diagnosis.calibration.hierarchy import LAPSE_RANGE, Hierarchy
from dllm.diagnosis.calibration.variational import Effects
from dllm.diagnosis.network import OWN_VECTOR_RATE
from dllm.diagnosis.predictor import under
from dllm.diagnosis.shard import Earlier
from dllm.diagnosis.task import NetworkTask

SMALLEST_SCALE = 0.01


@torch.no_grad()
def continue_bank(hierarchy: Hierarchy, earlier: Earlier) -> None:
    """Works back from the saved bank to the parameters that give it."""
    device = hierarchy.difficulties.mean.device
    bank = {name: values.to(device) for name, values in under("bank", earlier.tensors).items()}
    exercises, was = _known(earlier.exercises, device)
    own = {name: values[was] for name, values in bank.items() if name not in ("loadings", "own_variance", "half_life")}

    difficulties = hierarchy.difficulties
    difficulties.overall.copy_(own["difficulty"].mean())
    difficulties.mean[exercises] = own["difficulty"]
    difficulties.log_sd[exercises] = own["difficulty_variance"].log() / 2
    log_variance = (own["discrimination_variance"] / own["discrimination"] ** 2).log1p()
    _assume(hierarchy.log_discriminations, exercises, own["discrimination"].log() - log_variance / 2, log_variance)

    low, high = LAPSE_RANGE
    lapses = ((torch.stack([own["guess"], own["slip"]], dim=1) - low) / (high - low)).logit(1e-4)
    hierarchy.lapses.shared.copy_(lapses.mean(0))
    _assume(hierarchy.lapses.own, exercises, lapses - lapses.mean(0))

    abilities, (concepts, was) = hierarchy.abilities, _known(earlier.concepts, device)
    if len(concepts):
        loadings = bank["loadings"][was]
        abilities.general.copy_(loadings[:, 0].mean())
        loadings[:, 0] -= abilities.general
        _assume(abilities.loadings.own, concepts, loadings)
        abilities.log_own_sd.copy_(bank["own_variance"][was].mean().sqrt().clamp(min=SMALLEST_SCALE).log())


@torch.no_grad()
def continue_network(task: NetworkTask, earlier: Earlier) -> None:
    """Text is embedded afresh for each data set, so the encoder is fitted to give the exercises their old vectors."""
    encoder, saved = task.encoder, under("encoder", earlier.tensors)
    task.network.load_state_dict(under("network", earlier.tensors))
    encoder.fusion.load_state_dict(under("fusion", saved))

    known = earlier.exercises >= 0
    start = saved["start"].numpy()[earlier.exercises]
    typical, concepts = start[known].mean(axis=0), len(encoder.concepts)
    inputs = sparse.hstack([row_shares(task.shard.curriculum.q_matrix), task.shard.semantics.content], format="csr")
    has_own = encoder.well_answered.cpu().numpy()
    weight = known.astype(float)
    weight[has_own] *= 0.05  # Their own vectors make up the difference.
    weighted = inputs.T * weight
    ridge = sparse.csc_array(weighted @ inputs + 0.01 * sparse.eye_array(inputs.shape[1]))
    fitted = splu(ridge).solve(weighted @ (start - typical))
    left = (start - typical - inputs @ fitted) * known[:, None]
    encoder.concepts.copy_(torch.as_tensor(fitted[:concepts] + typical))
    encoder.from_content.copy_(torch.as_tensor(fitted[concepts:]))
    encoder.own.copy_(torch.as_tensor(left[has_own] / OWN_VECTOR_RATE))


def _known(positions: np.ndarray, device: torch.device) -> tuple[Tensor, Tensor]:
    """The rows that the earlier model had, here and there."""
    rows = np.flatnonzero(positions >= 0)
    return torch.as_tensor(rows, device=device), torch.as_tensor(positions[rows], device=device)


def _assume(effects: Effects, rows: Tensor, mean: Tensor, variance: Tensor | None = None) -> None:
    """Gives these rows that posterior, under the prior scale that suits it best."""
    variance = mean.square().mean(0).expand_as(mean) if variance is None else variance
    scale = (mean**2 + variance).mean(0).sqrt().clamp(min=SMALLEST_SCALE)
    effects.log_scale.copy_(scale.log())
    effects.centre[rows] = mean / scale
    effects.log_sd[rows] = (variance.sqrt() / scale).log().clamp(min=math.log(SMALLEST_SCALE))
