"""The wrong-answer and right-answer subgraphs, and LightGCN over them.

Student or exercise i is node 2i in the wrong subgraph and 2i + 1 in the right, so one sparse product serves both.
"""

import warnings
from collections.abc import Iterable
from functools import reduce

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from dllm.bank.cells import sum_into
from dllm.data.dataset import Responses
from dllm.training.collective import total
from dllm.training.parts import parts_of

warnings.filterwarnings("ignore", "Sparse (CSR tensor support is in beta|invariant checks)", UserWarning)


class Edges:
    """Edges in one direction, in the order that a sparse product needs."""

    def __init__(self, source: Tensor, target: Tensor, size: tuple[int, int]):
        from torch_geometric import EdgeIndex  # It takes a second to import, and a trained model doesn't need it.

        self._order = torch.argsort(target.long() * size[0] + source, stable=True).int()
        index = torch.stack([nodes.index_select(0, self._order) for nodes in (target, source)])
        self._index = EdgeIndex(index, sparse_size=size[::-1], sort_order="row")

    def send(self, vectors: Tensor, weights: Tensor) -> Tensor:
        index = self._index.long() if weights.requires_grad else self._index  # That product needs wide positions.
        return index.matmul(vectors, weights.index_select(0, self._order))


class Part:
    """The edges of some students, whose nodes count from zero."""

    def __init__(self, responses: Responses, students: int, exercises: int, device: torch.device):
        self.nodes = 2 * students
        self.student, self.exercise = _nodes(responses, device)
        self.to_students = Edges(self.exercise, self.student, (2 * exercises, self.nodes))
        self.to_exercises = Edges(self.student, self.exercise, (self.nodes, 2 * exercises))


class Subgraphs:
    """One worker's students and all exercises, with an edge for each response. Parts keep products within the cache."""

    def __init__(self, responses: Responses, students: int, exercises: int, device: torch.device):
        self.size, self.ranges = (2 * students, 2 * exercises), parts_of(responses, students, device)
        self.parts = [Part(part.take(responses), len(part), exercises, device) for part in self.ranges]

    def ends(self) -> tuple[Tensor, Tensor]:
        """Each edge's student node and exercise node."""
        student = [part.student + 2 * students.start for part, students in zip(self.parts, self.ranges, strict=True)]
        return torch.cat(student), torch.cat([part.exercise for part in self.parts])

    def by_part(self, rows: Tensor) -> tuple[Tensor, ...]:
        return rows.split([len(part.student) for part in self.parts])


class View:
    """The subgraphs with a weight on each edge (0 hides it), and perhaps extra edges between students."""

    def __init__(self, graph: Subgraphs, weights: Tensor, links: Tensor | None = None):
        self.graph, self.weights, self.links = graph, weights, links
        self._parts = list(zip(graph.parts, graph.by_part(weights), strict=True))
        self.student_degree = torch.cat([sum_into(shown, part.student, part.nodes) for part, shown in self._parts])
        if links is not None:
            self.student_degree += torch.bincount(links[0], minlength=graph.size[0])
        self._student_scale = _scale(self.student_degree)

    def propagate(self, students: Tensor | None, exercises: Tensor, layers: int) -> tuple[Tensor, Tensor, Tensor]:
        """LightGCN's mean over layers for student nodes and exercise nodes, and all that exercises sent to students.

        `students` is None where they start as zero, which saves half the products.
        """
        graph, scale = self.graph, self._student_scale
        exercise_scale = _scale(
            total(_sum(sum_into(shown, part.exercise, graph.size[1]) for part, shown in self._parts))
        )
        parts = [(part, shown * exercise_scale[:, 0].index_select(0, part.exercise)) for part, shown in self._parts]

        def to_exercises(senders: Tensor) -> Tensor:
            by_part = zip(parts, senders.split([part.nodes for part in graph.parts]), strict=True)
            return total(_sum(part.to_exercises.send(own, weights) for (part, weights), own in by_part))

        student_layers: list[Tensor | None] = [None if students is None else students / (layers + 1)]
        exercise_layers: list[Tensor | None] = [exercises / (layers + 1)]
        for _ in range(layers):
            senders, heard = student_layers[-1], []
            if exercise_layers[-1] is not None:
                heard.append(
                    torch.cat([part.to_students.send(exercise_layers[-1], weights) for part, weights in parts])
                )
            if senders is not None and self.links is not None:
                heard.append(sum_into((senders * scale)[self.links[1]], self.links[0], graph.size[0]))
            student_layers.append(_sum(heard) * scale if heard else None)
            exercise_layers.append(None if senders is None else to_exercises(senders * scale))
        with torch.no_grad():
            sent = _sum(exercise_layers[:-1]) * exercise_scale
        return _sum(student_layers), _sum(exercise_layers), sent


def receive(sent: Tensor, history: Responses, students: int) -> Tensor:
    """Students' nodes from what exercises send: all that a new student needs."""
    student, exercise = _nodes(history, sent.device)
    degree = torch.bincount(student, minlength=2 * students)
    senders = exercise.index_select(0, torch.argsort(student, stable=True))
    return embedding_bag(senders, sent, (degree.cumsum(0) - degree).int(), mode="sum") * _scale(degree)


def _nodes(responses: Responses, device: torch.device) -> list[Tensor]:
    correct = torch.as_tensor(responses.correct, device=device)
    return [2 * torch.as_tensor(v, device=device).int() + correct for v in (responses.student, responses.exercise)]


def _scale(degree: Tensor) -> Tensor:
    return degree.clamp(min=1).rsqrt()[:, None]


def _sum(layers: Iterable[Tensor | None]) -> Tensor:
    return reduce(torch.add, (layer for layer in layers if layer is not None))
