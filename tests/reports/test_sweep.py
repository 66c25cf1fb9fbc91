import pytest
from rich.console import Console

from dllm.evaluation.sweep.record import Result, Sweep, Trial
from dllm.reports import sweep_table
from dllm.reports.sweep import sweep_page

MARKUP = "<img src=x onerror=alert(1)> [bold]"


@pytest.fixture
def sweep():
    candidates = [{"network.alignment.weight": weight, "network.patience": None} for weight in (1e-3, 2e-3, 5e-4)]
    trials = [
        Trial(candidate=1, noise=0, state="finished", curve=[0.7, 0.78, 0.8], score=0.8),
        Trial(candidate=1, noise=0.15, state="finished", curve=[0.7, 0.72, 0.74], score=0.74),
        Trial(candidate=2, noise=0, state="finished", curve=[0.7, 0.78, 0.79], score=0.79),
        Trial(candidate=2, noise=0.15, state="finished", curve=[0.7, 0.75, 0.77], score=0.77),
        Trial(candidate=3, noise=0, state="stopped", curve=[0.6, 0.65], score=0.65),
        Trial(candidate=3, noise=0.15, state="failed", error=MARKUP),
    ]
    plan = {"kind": "diagnosis", "fingerprint": "", "base": {}, "noise_levels": [0, 0.15], "grace": 2, "reduction": 3}
    result = Result(candidate=2, test={"auc": 0.785}, uri="models:/algebra@champion")
    return Sweep(**plan, candidates=candidates, trials=trials, result=result)


@pytest.mark.parametrize("phone", [False, True])
def test_the_page_shows_the_findings_and_needs_no_network(sweep, browse, tmp_path, phone):
    (tmp_path / "sweep.html").write_text(sweep_page(sweep), encoding="utf-8")
    page = browse((tmp_path / "sweep.html").as_uri(), phone=phone)
    assert "λ=0.002" in page.inner_text("#winner h2")
    assert "leads candidate 1 by 0.0100 on average, and at 1 of 2" in page.inner_text("#winner")
    assert page.locator("#levels tbody td:first-of-type").all_inner_texts() == ["1", "2"]
    assert all(page.locator(f"#{name} svg").is_visible() for name in ("curves", "settings", "noise"))
    assert page.inner_text("td.stopped") == "0.6500 stopped at 2"
    assert MARKUP in page.inner_text("#trials")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_sweep_with_no_score_yet_has_a_page(sweep):
    sweep.trials = []
    sweep.plan(sweep.candidates)
    assert "no winner yet" in sweep_page(sweep)


def test_the_table_keeps_running_trials_in_view_and_fits_a_terminal(sweep):
    sweep.plan(sweep.candidates + [{"network.width": width} for width in range(1, 40)])
    sweep.trials[-1] = Trial(candidate=42, noise=0.15, state="running", curve=[0.71], score=0.71)
    console = Console(width=80)
    with console.capture() as captured:
        console.print(sweep_table.table(sweep))
    text = captured.get()
    assert text.index("0.7800") < text.index("0.7400") < text.index("0.7100 >1")
    assert "0.6500 x2" in text
    assert "λ=0.002" in text
    assert "width=20" not in text
