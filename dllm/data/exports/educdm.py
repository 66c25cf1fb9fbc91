"""EduCDM's habit: train.csv, valid.csv and test.csv, with each item's `knowledge_code` list in item.csv."""

from dllm.data.exports.download import Download, Export, tagged
from dllm.data.layouts import LOG, Layout
from dllm.data.logs import log_tables
from dllm.data.q_matrices import listed_pairs
from dllm.data.table import Table

ITEMS = Layout({"exercise": "item_id", "concept": "knowledge_code"})


def tables(log: Table, download: Download) -> dict[str, Table]:
    if "concept" in log or not (items := download.table("q_matrix", ITEMS)):
        return log_tables(log, download.how, download.account)
    log = log_tables(log, download.how, download.account)["responses"]
    return tagged(log, listed_pairs(items, ","), download.account)


EXPORT = Export(
    "EduCDM",
    Layout({"student": "user_id", "exercise": "item_id", "correct": "correct is_correct score"}, LOG.optional),
    tables,
    parts="train|valid|test",
)
