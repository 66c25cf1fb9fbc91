"""The engineer's page: how good the model is, and what it is made of."""

from typing import Any

import numpy as np
import pandas as pd
import yaml

from dllm.analysis.comparison import Comparison
from dllm.analysis.concepts import concept_map, overall_loadings, reliabilities
from dllm.analysis.lengths import replayed_auc, simulated_errors
from dllm.analysis.standing import Standing
from dllm.assessment.pool import Pool
from dllm.diagnosis.scoring import Scores
from dllm.model import Model
from dllm.profiles.stage import Summary
from dllm.reports import charts

METRICS = {
    "auc": "AUC",
    "acc": "Accuracy",
    "f1": "F1",
    "rmse": "RMSE",
    "log_loss": "Log loss",
    "ece": "ECE",
    "doa": "DOA",
}
SAMPLE_PROFILES = 3


def engineer_values(model: Model, standing: Standing | None, comparison: Comparison | None) -> dict[str, Any]:
    card, bank = model.card, model.predictor.bank
    scores, replayed = {"This model": Scores(card.metrics, card.reliability)}, {}
    if comparison:
        rival = comparison.by_concept
        assert rival.predictor.bank
        replayed = replayed_auc(Pool(rival.predictor.bank, model.curriculum), rival.split)
        if comparison.without_copies:
            scores = {"This recipe, without the copies": comparison.without_copies}
        scores |= {"Plain IRT, one ability": comparison.one_ability.scores}
    lead = next(iter(scores.values()))
    diagram = charts.reliability({name: each.reliability for name, each in scores.items()})
    if comparison:
        scores |= {"Plain IRT, by concept": comparison.by_concept.scores}
        if comparison.without_copies:
            scores |= {"This model, copies included": Scores(card.metrics, card.reliability)}
    simulated, places = simulated_errors(model.pool) if bank else {}, concept_map(model)
    summary = Summary(**card.profiles) if card.profiles else None
    texts = [text for text in model.student_profiles or [] if text]
    return {
        "metrics": METRICS,
        "lead": lead.metrics,
        "test_rows": sum(each.answers for each in lead.reliability),
        "scores": scores,
        "comparison": comparison,
        "gain": comparison and comparison.gain_from_concepts,
        "reliability": diagram,
        "curves": charts.training_curves(card.curves),
        "replayed": replayed and charts.by_length(replayed, "AUC on the test rows"),
        "simulated": simulated and charts.by_length(simulated, "standard error of mastery"),
        "concepts": list(_concept_rows(model, standing).itertuples()),
        "map": places is not None and charts.concept_map(places, model.curriculum),
        "prerequisites": model.curriculum.prerequisites.nnz,
        "profiles": summary,
        "samples": texts[:: max(1, len(texts) // SAMPLE_PROFILES)][:SAMPLE_PROFILES],
        "settings": yaml.safe_dump(card.settings, sort_keys=False, allow_unicode=True),
    }


def _concept_rows(model: Model, standing: Standing | None) -> pd.DataFrame:
    table = model.curriculum.concepts[["name"]].assign(exercises=model.curriculum.q_matrix.sum(axis=0).astype(int))
    table[["students", "answers", "reliability", "own_share"]] = np.nan
    if standing:
        table["students"] = (standing.answers > 0).sum(axis=0)
        table["answers"] = standing.answers.sum(axis=0) / table["students"]
        table["reliability"] = reliabilities(standing.mastery, standing.answers)
    if bank := model.predictor.bank:
        slope, own = overall_loadings(bank)
        table["own_share"] = own / (slope**2 + own)
    return table.sort_values("students", ascending=False, kind="stable")
