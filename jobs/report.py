"""Writes the report of the model in `out`."""

from dllm.runtime import jobs, stages

if __name__ == "__main__":
    jobs.launch(stages.report)
