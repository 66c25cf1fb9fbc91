import json
from dataclasses import asdict
from typing import Any

from dllm.cli.options import Data, Json, reads_data


@reads_data
def check(data: Data, as_json: Json = False, *, read: dict[str, Any]) -> None:
    """Say what was read from DATA and what is odd about it."""
    from dllm.data.checks import check_dataset
    from dllm.data.settings import ReadSettings

    _, report = check_dataset(data, ReadSettings.parse(read))
    print(json.dumps(asdict(report)) if as_json else report.text())
