import numpy as np
import pytest
import torch
from torch_geometric.nn import LGConv

from dllm.data.dataset import Responses
from dllm.diagnosis.alignment import Alignment, AlignmentSettings
from dllm.diagnosis.graph import Subgraphs, View, receive
from dllm.training.parts import ROWS_AT_ONCE
from dllm.training.shards import BLOCK, StudentRange

STUDENTS, EXERCISES = BLOCK + 100, 9


@pytest.fixture
def responses():
    rng = np.random.default_rng(0)
    student, exercise = np.sort(rng.integers(STUDENTS, size=600)), rng.integers(EXERCISES, size=600)
    return Responses(student, exercise, rng.random(600) < 0.6, np.zeros(600))


@pytest.fixture(params=[300, 1000], ids=["in parts", "whole"])
def view(responses, request, monkeypatch):
    monkeypatch.setitem(ROWS_AT_ONCE, "cpu", request.param)
    graph = Subgraphs(responses, STUDENTS, EXERCISES, torch.device("cpu"))
    return View(graph, torch.tensor(np.random.default_rng(1).random(600) < 0.8).float())


def augmented(view):
    profiles = (np.zeros((STUDENTS, 4), np.float32), np.zeros((EXERCISES, 4), np.float32))
    return Alignment(4, StudentRange(0, STUDENTS, STUDENTS), profiles, AlignmentSettings()).augment(view, 0)


@pytest.mark.parametrize("with_links", [False, True])
@pytest.mark.parametrize("students_start_as_zero", [False, True])
def test_propagation_is_lightgcn_over_the_visible_edges(view, with_links, students_start_as_zero):
    view = augmented(view) if with_links else view
    start = torch.randn(2 * (STUDENTS + EXERCISES), 4, generator=torch.Generator().manual_seed(0))
    students, exercises = start.split(view.graph.size)
    if students_start_as_zero:
        students.zero_()
    student, exercise = view.graph.ends()
    edges = torch.stack([student, exercise + 2 * STUDENTS])[:, view.weights > 0].long()
    edges = torch.cat([edges, edges.flip(0), *[view.links] * with_links], dim=1)
    layers = [start]
    for _ in range(3):
        layers.append(LGConv()(layers[-1], edges))
    found = view.propagate(None if students_start_as_zero else students, exercises, 3)
    torch.testing.assert_close(torch.cat(found[:2]), torch.stack(layers).mean(0))


def test_what_exercises_sent_is_enough_to_compute_a_student(view, responses):
    students, _, sent = view.propagate(None, torch.randn(2 * EXERCISES, 4), 3)
    torch.testing.assert_close(receive(sent, responses[view.weights.numpy() > 0], STUDENTS), students)


def test_augmentation_links_the_less_active_half_within_their_block_and_subgraph(view):
    source, target = augmented(view).links[:, :STUDENTS]
    assert (source != target).all()
    assert (source % 2 == target % 2).all()
    assert (source // 2 // BLOCK == target // 2 // BLOCK).all()
    assert view.student_degree[source].mean() < view.student_degree.mean() / 1.5
