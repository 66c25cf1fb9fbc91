"""What a teacher is told: why an exercise was chosen, and what to practise."""

from collections import Counter
from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dllm.assessment.selectors import SELECTORS
from dllm.assessment.sitting import Sitting
from dllm.data.dataset import Curriculum

NAMED_AT_MOST = 3


def reason(sitting: Sitting, answered: np.ndarray) -> str:
    """Why the first student gets their pending exercise. `answered` is the exercises that they have answered."""
    pool, options, exercise = sitting.pool, sitting.options, int(sitting.pending[0])
    concepts = pool.view_concepts[pool.view[exercise]]
    names = [pool.concept_names[concept] for concept in concepts[:NAMED_AT_MOST]]
    subject = " and ".join(names) + (" and more" if len(concepts) > NAMED_AT_MOST else "")
    if pool.ids[exercise] in options.openers:
        return f"It is one of the fixed opening questions, and tests {subject}."

    earlier = Counter(pool.view[answered].tolist())
    count = sum(times for view, times in earlier.items() if any(c in concepts for c in pool.view_concepts[view]))
    so_far = {0: "no answers", 1: "one answer"}.get(count, f"{count} answers")
    chance = sitting.predict(sitting.students[:1], sitting.pending[:1])[0]
    due = " and a share of the test to fill" if any(pool.concept_ids[c] in options.shares for c in concepts) else ""
    return (
        f"It tests {subject}, with {so_far} so far{due}. {SELECTORS[options.selector].purpose} "
        f"The chance of a right answer is about {chance:.0%}."
    )


def ready_to_practise(curriculum: Curriculum, p_mastered: np.ndarray) -> np.ndarray:
    """Flags the weak concepts with no weak prerequisite. Concepts that require each other don't wait for each other."""
    weak = p_mastered < 0.5
    return weak & ((_waits_for(curriculum) @ weak.T).T == 0)


@lru_cache(maxsize=8)
def _waits_for(curriculum: Curriculum) -> sparse.csr_array:
    _, cycle = connected_components(curriculum.prerequisites, connection="strong")
    before, after = curriculum.prerequisites.nonzero()
    apart = (cycle[before] != cycle[after]).astype(np.float32)
    return sparse.csr_array((apart, (after, before)), curriculum.prerequisites.shape)


def groundwork(curriculum: Curriculum, aim: np.ndarray) -> np.ndarray:
    """Flags the concepts aimed at, and all that they build on."""
    needed = np.bincount(aim, minlength=len(curriculum.concepts)) > 0
    while (more := (curriculum.prerequisites @ needed > 0) & ~needed).any():
        needed |= more
    return needed
