"""How concepts relate to overall ability and to each other, and how well each is measured."""

import numpy as np

from dllm.bank.bank import Bank
from dllm.bank.cells import row_shares
from dllm.bank.mastery import INTERVAL_SDS, Mastery
from dllm.model import Model

FEWEST_STUDENTS = 10


def overall_loadings(bank: Bank) -> tuple[np.ndarray, np.ndarray]:
    """Each concept's slope on a standard normal overall ability, and the variance that is left.

    Overall ability is the mean of the concepts' abilities, weighted by their answers.
    """
    loadings, own = bank.prior.loadings.numpy(), bank.prior.own_variance.numpy()
    weights = bank.answers.numpy().astype(np.float32) @ bank.shares
    covariance = loadings @ (weights @ loadings) + own * weights
    slope = covariance / np.sqrt(weights @ covariance)
    return slope, (np.square(loadings).sum(axis=1) + own - slope**2).clip(0)


def reliabilities(mastery: Mastery, answers: np.ndarray) -> np.ndarray:
    """For each concept, the share of the differences in true mastery that is known, among those who answered on it."""
    estimate, width = (
        np.ma.array(values, mask=answers == 0) for values in (mastery.mastery, mastery.high - mastery.low)
    )
    known, doubt = estimate.var(axis=0), ((width / (2 * INTERVAL_SDS)) ** 2).mean(axis=0)
    return np.where(estimate.count(axis=0) >= FEWEST_STUDENTS, (known / (known + doubt)).filled(np.nan), np.nan)


def concept_map(model: Model) -> np.ndarray | None:
    """Concepts by the first two principal components of their embeddings. None if those are all the same.

    A concept's embedding is its loadings in the bank, or without a bank the mean of its exercises' vectors.
    """
    if bank := model.predictor.bank:
        vectors = bank.prior.loadings.numpy()
    else:
        vectors = row_shares(model.curriculum.q_matrix.T.tocsr()) @ model.predictor.tensors()["exercises"].numpy()
    if not np.ptp(vectors, axis=0).any():
        return None
    places, lengths, _ = np.linalg.svd(np.pad(vectors - vectors.mean(axis=0), ((0, 0), (0, 1))), full_matrices=False)
    return (places * lengths)[:, :2]
