import json
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

from dllm import pipeline
from dllm.cli.main import app
from dllm.data.reading import read_dataset


def test_profile_fills_the_cache_that_training_reads_from_training_rows(tmp_path, endpoint, quick):
    log, out = tmp_path / "log.csv", tmp_path / "texts.csv"
    log.write_text("student,exercise,correct\n" + "".join(f"00{n % 5},e{n // 5},{n % 2}\n" for n in range(100)))
    profiles = {"engine": "endpoint", "model": "tutor", "endpoint.url": endpoint.settings().endpoint.url}
    assignments = [f"--set=profiles.{name}={value}" for name, value in profiles.items()]

    result = CliRunner().invoke(app, ["profile", str(log), "--out", str(out), "--seed", "3", *assignments])

    assert result.stdout.startswith("Written by tutor (endpoint).\n25 prompts"), result.exception
    table = pd.read_csv(out, dtype=str, keep_default_na=False)
    assert list(table) == ["kind", "id", "text", "written_by"] and set(table["written_by"]) == {"tutor (endpoint)"}
    students = table[table["kind"] == "student"]
    assert students["id"].tolist() == ["000", "001", "002", "003", "004"] and len(table) == 25
    records = [json.loads(text.removeprefix("About "))["student"] for text in students["text"]]
    assert sum(record["right"] + record["wrong"] for record in records) == 70

    settings = pipeline.TrainSettings.parse({"seed": 3, "profiles": profiles})
    summary = pipeline.profile(read_dataset(log), settings, quick).summary
    assert (summary.generated, summary.embedded) == (0, 0)


@pytest.mark.full
def test_training_without_workers_imports_no_ray(school, tmp_path):
    school["responses"].to_csv(log := tmp_path / "log.csv", index=False)
    script = "import sys, dllm.cli.main as cli\ntry: cli.main()\nfinally: assert 'ray' not in sys.modules"

    done = subprocess.run([sys.executable, "-c", script, "train", log, "--out", tmp_path / "m"], capture_output=True)

    assert done.returncode == 0 and b"Embedding" in done.stderr, done.stderr
