"""Builds a curriculum from a data set's tables."""

import json

import numpy as np
import pandas as pd
from scipy import sparse

from dllm.data.account import Account, examples
from dllm.data.columns import flags, ids, numbers, per_row, texts
from dllm.data.dataset import Curriculum
from dllm.data.q_matrices import distinct_pairs, listed_pairs, separators, with_untagged
from dllm.data.table import Table
from dllm.errors import DllmError

OVERALL = "overall"
"""The one concept of a data set that names none."""


def read_curriculum(tables: dict[str, Table], log: pd.DataFrame, account: Account) -> Curriculum:
    """`log` has the responses' exercise and concept, and perhaps their seconds."""
    details = _exercise_details(_optional(tables, "exercises", "exercise"))
    tree = _concept_details(_optional(tables, "concepts", "concept"))
    pairs = _pairs(tables, log, details.index, account)
    exercises, concepts = (pd.Index(pairs[name].unique(), name=name).sort_values() for name in ("exercise", "concept"))
    ancestors = _ancestors(concepts, tree["parent"].dropna())

    unplaced = details.index.difference(exercises)
    account.name(
        "Left out of exercises, since nobody answered an exercise with this id and it has no concept", unplaced
    )
    unused = tree.index.difference(concepts).difference(pd.Index(ancestors["subject"]))
    account.name("Left out of concepts, since no exercise has them", unused)

    details = details.reindex(exercises)
    if "seconds" in log:
        account.note("Responses whose seconds are left out, being 0 or less", int((log["seconds"] <= 0).sum()))
        usual = log["seconds"].where(log["seconds"] > 0).groupby(log["exercise"]).median()
        details["seconds"] = details["seconds"].fillna(usual.reindex(exercises))
    details["active"] = details["active"].ne(False)
    subjects = pd.Index(ancestors["subject"].unique()).sort_values()
    return Curriculum(
        exercises=details,
        concepts=tree["name"].reindex(concepts).fillna(concepts.to_series()).to_frame(),
        q_matrix=_matrix(pairs, exercises, concepts),
        prerequisites=_prerequisites(_optional(tables, "prerequisites", "prerequisite", "concept"), concepts, account),
        ancestors=_matrix(ancestors, concepts, subjects),
    )


def _optional(tables: dict[str, Table], name: str, *required: str) -> Table:
    return tables[name] if name in tables else Table.of(name, {column: [] for column in required})


def _pairs(tables: dict[str, Table], log: pd.DataFrame, described: pd.Index, account: Account) -> pd.DataFrame:
    """The distinct pairs of exercise and concept."""
    answered = log["exercise"].cat.categories
    source = tables.get("q_matrix", tables["responses"])
    offered = _offered_pairs(_optional(tables, "exercises", "exercise"))
    if "concept" not in source and "q_matrix" not in tables:
        if len(offered):
            return with_untagged(offered, answered.union(described), account)
        return pd.DataFrame({"exercise": answered.union(described), "concept": OVERALL})
    pairs = tagged = distinct_pairs(log["exercise"].array, log["concept"].array)
    if "q_matrix" in tables:
        rows = pd.DataFrame({"exercise": ids(source, "exercise"), "concept": ids(source, "concept", blanks=True)})
        answered = answered.union(rows["exercise"].cat.categories)
        pairs = rows.dropna().drop_duplicates().astype("str")
        account.note("Repeated or blank pairs left out of q_matrix", len(rows) - len(pairs))
        account.note(
            "Concept tags in responses left out, since q_matrix lacks them", len(tagged) - len(tagged.merge(pairs))
        )
    placed = pd.Index(pairs["exercise"].unique()).get_indexer(pd.Index(offered["exercise"])) >= 0
    overruled = int(placed.sum()) - len(offered.merge(pairs))
    account.note(f"Concept tags in exercises left out, since {source.name} gives others", overruled)
    pairs = pd.concat([pairs, offered[~placed]])
    if len(untagged := answered.difference(pd.Index(pairs["exercise"]))):
        raise DllmError(f"Every exercise needs a concept, and {source.name} gives none for {examples(untagged)}.")
    return pairs


def _offered_pairs(exercises: Table) -> pd.DataFrame:
    """Those of the table of exercises, which place an exercise that nothing else does, such as a new question."""
    if "concept" not in exercises:
        return pd.DataFrame(columns=["exercise", "concept"], dtype="str")
    return listed_pairs(exercises, separators(exercises)).frame.astype("str")


def _matrix(pairs: pd.DataFrame, rows: pd.Index, columns: pd.Index) -> sparse.csr_array:
    positions = rows.get_indexer(pd.Index(pairs.iloc[:, 0])), columns.get_indexer(pd.Index(pairs.iloc[:, 1]))
    return sparse.csr_array((np.ones(len(pairs), np.float32), positions), shape=(len(rows), len(columns)))


def _prerequisites(table: Table, concepts: pd.Index, account: Account) -> sparse.csr_array:
    edges = pd.DataFrame({name: ids(table, name) for name in ("prerequisite", "concept")}).astype("str")
    inside = edges[edges.isin(concepts.tolist()).all(axis="columns")]
    kept = inside[inside["prerequisite"] != inside["concept"]].drop_duplicates()
    account.note("Prerequisites left out, since the Q-matrix lacks one of their concepts", len(edges) - len(inside))
    account.note("Prerequisites left out, being repeated or of a concept on itself", len(inside) - len(kept))
    return _matrix(kept, concepts, concepts)


def _ancestors(concepts: pd.Index, parents: pd.Series) -> pd.DataFrame:
    """A row for each concept and each subject above it."""
    parent_of = parents.to_dict()
    pairs = []
    for concept in concepts.intersection(parents.index):
        line, subject = {concept}, concept
        while (subject := parent_of.get(subject)) is not None:
            if subject in line:
                raise DllmError(f"In concepts, the parents of {subject!r} lead back to it. They must form a tree.")
            line.add(subject)
            pairs.append((concept, subject))
    return pd.DataFrame(pairs, columns=["concept", "subject"], dtype="str")


def _concept_details(table: Table) -> pd.DataFrame:
    details = pd.DataFrame({"name": texts(table, "name"), "parent": ids(table, "parent", blanks=True)})
    return _indexed(table, "concept", details.astype("str"))


def _exercise_details(table: Table) -> pd.DataFrame:
    details = pd.DataFrame({name: texts(table, name) for name in ("text", "options", "answer")}).astype("str")
    spelled = texts(table, "options")
    lists = [_options(cell) for cell in spelled.categories]
    broken = per_row(spelled, np.array([options is None for options in lists], dtype=bool), False)
    table.refuse("options", broken, 'a JSON list of distinct options, like ["3", "4"]')
    rows = [(lists[code] if code >= 0 else None) or [] for code in spelled.codes]
    strays = [bool(row) and pd.notna(key) and key not in row for row, key in zip(rows, details["answer"], strict=True)]
    table.refuse("answer", np.array(strays, dtype=bool), "one of the exercise's options")
    details["options"] = pd.array([json.dumps(row, ensure_ascii=False) if row else None for row in rows], dtype="str")
    details["seconds"] = seconds = numbers(table, "seconds")
    table.refuse("seconds", seconds <= 0, "a time above 0")
    details["active"] = flags(table, "active", default=True)
    return _indexed(table, "exercise", details)


def _options(cell: str) -> list[str] | None:
    try:
        options = json.loads(cell, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return None
    if not isinstance(options, list) or not all(isinstance(option, str) for option in options):
        return None
    options = [option.strip() for option in options]
    return options if len(set(options)) == len(options) else None


def _indexed(table: Table, key: str, details: pd.DataFrame) -> pd.DataFrame:
    """One row an id. A row may be repeated, but not contradicted."""
    details = details.assign(**{key: ids(table, key)}).astype({key: "str"})
    repeated = details.duplicated()
    table.refuse(key, (details.duplicated(key) & ~repeated).to_numpy(), "a new id: an earlier row describes this one")
    return details[~repeated].set_index(key)
