"""The demo's data set: a simulated class on a small maths curriculum."""

import json
from random import Random
from string import ascii_uppercase

import numpy as np
import pandas as pd

from dllm.data.questions import CONCEPTS, LEVELS
from dllm.data.simulation import SimulationSettings, TrueBank, simulate

STUDENTS = 120
ANSWERS_EACH = 60
QUESTIONS_A_LEVEL = 5
OPTIONS = 4
GIVEN_NAMES = "Amara Ben Chen Dara Elif Farid Grace Hugo Ines Jonas Kofi Lena Mateo Nia Omar Priya Rosa Sami Yara"
FAMILY_NAMES = "Okafor Walsh Ito Evans Kaya Haddad Moreau Berg Costa Fischer Adeyemi Novak Silva"
CLASS_SIZE = 15


def demo_tables(seed: int = 0) -> dict[str, pd.DataFrame]:
    """The five tables of a data set. Later concepts and higher levels are harder for the simulated students."""
    questions = _questions(Random(seed))
    concept, count = questions["concept"].to_numpy(), len(questions)
    rng = np.random.default_rng([seed, 1])  # A stream apart from the simulator's.
    bank = TrueBank(
        concepts=np.column_stack([concept, concept]),
        difficulty=0.17 * concept + 0.9 * questions["level"].to_numpy() - 1.7 + rng.normal(0, 0.15, count),
        discrimination=rng.lognormal(0.6, 0.2, count),
        guess=np.full(count, 0.2),  # Below one in four, since the wrong options tempt.
        slip=np.full(count, 0.04),
    )
    sizes = {"students": STUDENTS, "exercises": count, "concepts": len(CONCEPTS), "answers": ANSWERS_EACH}
    simulated = simulate(SimulationSettings.parse(sizes, {"seed": seed}), bank).tables
    q_matrix = simulated["q_matrix"].assign(concept=np.array(list(CONCEPTS))[concept])
    edges = [(earlier, later) for later, described in CONCEPTS.items() for earlier in described.prerequisites]
    return {
        "responses": simulated["responses"],
        "q_matrix": q_matrix,
        "concepts": pd.DataFrame({"concept": list(CONCEPTS), "name": [each.name for each in CONCEPTS.values()]}),
        "prerequisites": pd.DataFrame(edges, columns=["prerequisite", "concept"]),
        "exercises": q_matrix[["exercise"]].join(questions[["text", "options", "answer"]]),
    }


def demo_roster(students: pd.Series) -> pd.DataFrame:
    """A made-up name and a class for each of these students."""
    ids, given, family = sorted(set(students)), GIVEN_NAMES.split(), FAMILY_NAMES.split()
    names = [f"{given[place % len(given)]} {family[place % len(family)]}" for place in range(len(ids))]
    classes = [f"8{ascii_uppercase[place // CLASS_SIZE]}" for place in range(len(ids))]
    return pd.DataFrame({"student": ids, "name": names, "class": classes})


def _questions(rng: Random) -> pd.DataFrame:
    rows: dict[str, tuple[int, int, str, str, str]] = {}
    for position, concept in enumerate(CONCEPTS.values()):
        for level in range(LEVELS):
            wanted = len(rows) + QUESTIONS_A_LEVEL
            while len(rows) < wanted:
                text, answer, mistakes = concept.write(rng, level)
                options = [str(option) for option in dict.fromkeys([answer, *mistakes])][:OPTIONS]
                if len(options) == OPTIONS:
                    rows[text] = (position, level, text, json.dumps(rng.sample(options, OPTIONS)), str(answer))
    return pd.DataFrame(rows.values(), columns=["concept", "level", "text", "options", "answer"])
