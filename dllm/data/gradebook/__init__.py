"""A teacher's gradebook: a row a student, a column an exercise."""

from dllm.data.gradebook.reading import tables
from dllm.data.gradebook.recognition import may_be_gradebook

__all__ = ["may_be_gradebook", "tables"]
