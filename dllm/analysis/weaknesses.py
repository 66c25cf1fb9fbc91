"""Concepts on which a student does worse than their overall level and the exercises' difficulty explain.

A student's answers on the other concepts give their overall ability. Those on this concept then give a likelihood for
each size of shift from it. How common shifts are is learned from the class, so nearly nobody is told of a weakness
where one ability explains everything, and less evidence is needed where concepts really differ.
"""

import numpy as np
import torch
from scipy import sparse
from scipy.special import softmax

from dllm.analysis.concepts import overall_loadings
from dllm.bank.bank import Bank
from dllm.data.dataset import Responses

FEWEST_ANSWERS = 4
"""On the concept, and on the others together."""
SURE = 0.85
OVERALL = np.linspace(-4, 4, 33, dtype=np.float32)
SHIFTS = np.array([-4, -3, -2, -1, 0, 1, 2, 3], np.float32)
"""In the bank's units of ability: about a standard deviation of the students."""
WEAK, LEVEL = SHIFTS < 0, SHIFTS == 0
CELLS_AT_ONCE = 20_000
USUAL_WORTH = 5
"""How many students it takes for a concept's own shifts to count for as much as those of all concepts."""


def weakness_chances(bank: Bank, responses: Responses, students: int, trusted: np.ndarray) -> np.ndarray:
    """Students by concepts: the probability of a specific weakness, or NaN if there are too few answers to tell.

    Only the `trusted` exercises count. Old answers fade as they do for mastery.
    """
    exercises, concepts = bank.shares.shape
    weight = (1 / (1 + responses.ages() / bank.half_life.item())).astype(np.float32)[trusted[responses.exercise]]
    responses = responses[trusted[responses.exercise]]
    outcome = responses.exercise + exercises * responses.correct
    links = bank.shares[responses.exercise].tocoo()
    keys, cell, sizes = np.unique(
        responses.student[links.row] * concepts + links.col, return_inverse=True, return_counts=True
    )
    elsewhere = np.bincount(responses.student, minlength=students)[keys // concepts] - sizes
    tested = np.flatnonzero((sizes >= FEWEST_ANSWERS) & (elsewhere >= FEWEST_ANSWERS))
    chances = np.full((students, concepts), np.nan, np.float32)
    if not len(tested):
        return chances

    student, concept = np.divmod(keys[tested], concepts)
    by_student = sparse.csr_array((weight, (responses.student, outcome)), (students, 2 * exercises))
    by_cell = sparse.csr_array((weight[links.row], (cell, outcome[links.row])), (len(keys), 2 * exercises))[tested]
    overall_curves, shifted_curves = _log_chances(bank)
    everything = by_student @ overall_curves - OVERALL**2 / 2
    likelihoods = np.empty((len(tested), len(SHIFTS)))
    for start in range(0, len(tested), CELLS_AT_ONCE):
        rows = slice(start, start + CELLS_AT_ONCE)
        from_the_rest = everything[student[rows]] - by_cell[rows] @ overall_curves
        joint = (by_cell[rows] @ shifted_curves).reshape(-1, len(SHIFTS), len(OVERALL)) + from_the_rest[:, None]
        likelihoods[rows] = softmax(joint, axis=(1, 2)).sum(axis=2)

    # However level the class is, a student may have one weakness among the concepts that they were tested on.
    learned = _shares_of_shifts(likelihoods, concept, concepts)[concept]
    allowed = np.maximum(learned, WEAK / WEAK.sum() / (np.bincount(student)[student, None] + 1))
    joint = likelihoods * allowed
    chances[student, concept] = joint[:, WEAK].sum(axis=1) / joint.sum(axis=1)
    return chances


def _log_chances(bank: Bank) -> tuple[np.ndarray, np.ndarray]:
    """Of a wrong and then a right answer to each exercise: by overall ability, and by shift and overall ability."""
    loading, own = (torch.as_tensor(bank.shares @ values) for values in overall_loadings(bank))
    level = torch.as_tensor(OVERALL)[:, None] * loading
    overall = bank.exercises.chance(level, own)
    shifted = torch.cat([bank.exercises.chance(level + shift, torch.zeros(())) for shift in SHIFTS.tolist()])
    overall, shifted = (torch.cat([1 - right.T, right.T]).log() for right in (overall, shifted))
    return overall.numpy(), shifted.numpy()


def _shares_of_shifts(likelihoods: np.ndarray, concept: np.ndarray, concepts: int) -> np.ndarray:
    """Concepts by shifts, by expectation maximisation from a class that is nearly level."""
    members = sparse.csr_array((np.ones(len(concept)), (concept, np.arange(len(concept)))), (concepts, len(concept)))
    shares = np.tile(softmax(-2 * np.abs(SHIFTS)), (concepts, 1))
    for _ in range(200):
        members.data = 1 / np.einsum("cs,cs->c", likelihoods, shares.take(concept, axis=0))[members.indices]
        counts = members @ likelihoods * shares
        pooled = (counts.sum(axis=0) + USUAL_WORTH * LEVEL) / (counts.sum() + USUAL_WORTH)
        shares = (counts + USUAL_WORTH * pooled) / (counts.sum(axis=1, keepdims=True) + USUAL_WORTH) + 1e-9
    return shares
