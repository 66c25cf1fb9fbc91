"""The store's tables as they are now. A change here needs a migration. Times are seconds since 1970."""

from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Integer, LargeBinary, MetaData, Table, Text

metadata = MetaData()


def _session_key() -> Column[str]:
    return Column("session", Text, ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True)


classes = Table(
    "classes",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("request", Text, nullable=False),
    Column("max_questions", Integer, nullable=False),
    Column("hours", Double, nullable=False),
    Column("started_at", Double, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("request", Text, nullable=False),
    Column("student", Text, index=True),
    Column("name", Text),
    Column("class_id", Text, ForeignKey("classes.id"), index=True),
    Column("model_version", Text, nullable=False),
    Column("max_questions", Integer, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("stop_reason", Text),
    Column("ended_at", Double),
)

# Starts and results can be large, so they stand apart from the row that every answer reads.
starts = Table(
    "starts",
    metadata,
    _session_key(),
    *(Column(name, JSON, nullable=False) for name in ("options", "history")),
)

results = Table(
    "results",
    metadata,
    _session_key(),
    *(Column(name, JSON, nullable=False) for name in ("mastery", "practice", "uncertain")),
)

questions = Table(
    "questions",
    metadata,
    _session_key(),
    Column("position", Integer, primary_key=True),
    Column("exercise", Text, nullable=False),
    Column("why", Text, nullable=False),
    Column("adaptive", Boolean, nullable=False),
    Column("asked_at", Double, nullable=False),
    Column("answered_at", Double),
    Column("correct", Boolean),  # Null with an `answered_at` is a skip.
    Column("option", Text),
    Column("seconds", Double),
    Column("withdrawn", Boolean, nullable=False),
    sqlite_with_rowid=False,  # One tree, so that an answer writes one page.
)

responses = Table(
    "responses",
    metadata,
    Column("student", Text, primary_key=True),
    Column("exercise", Text, primary_key=True),
    Column("time", Double, primary_key=True),  # The response's `timestamp` or `order`.
    Column("correct", Boolean, nullable=False),
    Column("received_at", Double, nullable=False),
)

withdrawals = Table(
    "withdrawals",
    metadata,
    Column("exercise", Text, primary_key=True),
    Column("withdrawn_at", Double, nullable=False),
)

exposure = Table(
    "exposure",
    metadata,
    Column("model_version", Text, primary_key=True),
    Column("exercise", Text, primary_key=True),
    Column("tests", Integer, nullable=False, index=True),
)

models = Table(
    "models",
    metadata,
    Column("version", Text, primary_key=True),
    Column("served_at", Double, nullable=False),
    Column("folder", LargeBinary, nullable=False),  # Zipped, and without students.
)

sources = Table(
    "sources",
    metadata,
    Column("source", Text, primary_key=True),
    Column("version", Text, nullable=False),
    Column("served_at", Double, nullable=False),
)

replicas = Table(
    "replicas",
    metadata,
    Column("name", Text, primary_key=True),
    Column("seen_at", Double, nullable=False),
    Column("metrics", Text, nullable=False),
)

signing = Table("signing", metadata, Column("secret", Text, primary_key=True))
