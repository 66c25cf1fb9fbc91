"""Times every feature through every interface, and prints seconds with peak GB. Run it again to resume."""

import os
from functools import partial
from pathlib import Path

from benchmarks.cells import RESULTS, arguments, cell, print_table
from benchmarks.speed.inputs import CLASS, REAL, SHAPES, write_simulated
from benchmarks.speed.interfaces import INTERFACES


def measure(interface: str, name: str, real: Path) -> dict[str, object]:
    folder = RESULTS / "speed" / name.replace(",", "").replace(" ", "-")
    folder.mkdir(parents=True, exist_ok=True)
    os.environ |= {"DLLM_HOME": str(folder / "home"), "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    data = real / name if name in REAL else write_simulated(name, folder)
    return {"timings": INTERFACES[interface](name, data, folder)}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=[CLASS, *REAL, *SHAPES], default=[CLASS, *REAL, *SHAPES])
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    given = parser.parse_args()
    for title, names in {"Real data": [CLASS, *REAL], "Simulated shapes": list(SHAPES)}.items():
        rows: dict[str, dict[str, str]] = {}
        for interface in given.interfaces:
            for name in names:
                if name in given.only and (name not in SHAPES or interface == "Python"):
                    result = cell(f"speed-{interface}-{name}", {}, partial(measure, interface, name, given.data))
                    for feature, (seconds, memory) in result["timings"].items():
                        shown = f"{seconds:.0f}" if seconds >= 10 else f"{seconds:.2g}"
                        rows.setdefault(f"{interface}: {feature}", {})[name] = f"{shown} ({memory:.1f})"
        if rows:
            print_table(title, [{"": feature} | row for feature, row in rows.items()])


if __name__ == "__main__":
    main()
