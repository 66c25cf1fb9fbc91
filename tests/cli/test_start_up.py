import subprocess
import sys

import pytest

LEAVES_OUT = "import sys, dllm.cli.main as cli\ntry: cli.main()\nfinally: assert not {} & set(sys.modules)"


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        ("--help", {"numpy", "pandas", "torch", "ray"}),
        ("check answers.csv", {"torch", "ray"}),
        ("predict MODEL answers.csv --out out.csv", {"ray", "mlflow"}),
        ("diagnose MODEL --responses answers.csv --out out.csv", {"ray", "mlflow"}),
    ],
)
def test_quick_commands_import_nothing_slow(demo_model_folder, tmp_path, words, unwanted):
    (tmp_path / "answers.csv").write_text("student,exercise,correct\nann,e001,1\n")
    arguments = [demo_model_folder if word == "MODEL" else word for word in words.split()]
    subprocess.run([sys.executable, "-c", LEAVES_OUT.format(unwanted), *arguments], cwd=tmp_path, check=True)
