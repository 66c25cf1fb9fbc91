"""Searches for the best settings with ASHA, then retrains, tests and registers the winner."""

from dllm.runtime import jobs
from dllm.runtime.tuning import stage

if __name__ == "__main__":
    jobs.launch(stage.tune, stage.TuneSettings)
