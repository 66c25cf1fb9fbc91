"""Tests and their questions, answers given elsewhere, and what replicas share."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _session_key() -> sa.Column[str]:
    return sa.Column("session", sa.Text, sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True)


def upgrade() -> None:
    op.create_table(
        "classes",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("request", sa.Text, nullable=False),
        sa.Column("max_questions", sa.Integer, nullable=False),
        sa.Column("hours", sa.Double, nullable=False),
        sa.Column("started_at", sa.Double, nullable=False),
    )
    op.create_table(
        "sessions",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("request", sa.Text, nullable=False),
        sa.Column("student", sa.Text, index=True),
        sa.Column("name", sa.Text),
        sa.Column("class_id", sa.Text, sa.ForeignKey("classes.id"), index=True),
        sa.Column("model_version", sa.Text, nullable=False),
        sa.Column("max_questions", sa.Integer, nullable=False),
        sa.Column("started_at", sa.Double, nullable=False),
        sa.Column("stop_reason", sa.Text),
        sa.Column("ended_at", sa.Double),
    )
    op.create_table(
        "starts",
        _session_key(),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("options", "history")),
    )
    op.create_table(
        "results",
        _session_key(),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("mastery", "practice", "uncertain")),
    )
    op.create_table(
        "questions",
        _session_key(),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("exercise", sa.Text, nullable=False),
        sa.Column("why", sa.Text, nullable=False),
        sa.Column("adaptive", sa.Boolean, nullable=False),
        sa.Column("asked_at", sa.Double, nullable=False),
        sa.Column("answered_at", sa.Double),
        sa.Column("correct", sa.Boolean),
        sa.Column("option", sa.Text),
        sa.Column("seconds", sa.Double),
        sa.Column("withdrawn", sa.Boolean, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "responses",
        sa.Column("student", sa.Text, primary_key=True),
        sa.Column("exercise", sa.Text, primary_key=True),
        sa.Column("time", sa.Double, primary_key=True),
        sa.Column("correct", sa.Boolean, nullable=False),
        sa.Column("received_at", sa.Double, nullable=False),
    )
    op.create_table(
        "withdrawals",
        sa.Column("exercise", sa.Text, primary_key=True),
        sa.Column("withdrawn_at", sa.Double, nullable=False),
    )
    op.create_table(
        "exposure",
        sa.Column("model_version", sa.Text, primary_key=True),
        sa.Column("exercise", sa.Text, primary_key=True),
        sa.Column("tests", sa.Integer, nullable=False, index=True),
    )
    op.create_table(
        "models",
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("served_at", sa.Double, nullable=False),
        sa.Column("folder", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "sources",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("served_at", sa.Double, nullable=False),
    )
    op.create_table(
        "replicas",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("seen_at", sa.Double, nullable=False),
        sa.Column("metrics", sa.Text, nullable=False),
    )
    signing = op.create_table("signing", sa.Column("secret", sa.Text, primary_key=True))
    op.bulk_insert(signing, [{"secret": secrets.token_hex(32)}])
