"""The report's folder. It is replaced whole, so it may hold nothing but an untouched report."""

from dllm.files.folders import SealedFolder

REPORT = SealedFolder("a report", ".dllm-report.json")
