"""Goes through a worker's students a part at a time, so that a step's memory doesn't grow with the log."""

import math
from collections.abc import Callable, Iterable

import torch
from torch import Tensor

from dllm.data.dataset import Responses
from dllm.training.shards import StudentRange, divide_students

ROWS_AT_ONCE = {"cpu": 2**18, "cuda": 2**23}
"""A CPU does best with what fits its cache, and a GPU with few large calls."""


def parts_of(responses: Responses, students: int, device: torch.device) -> list[StudentRange]:
    """At least one range, and together all the students."""
    parts = divide_students(responses, students, max(1, math.ceil(len(responses) / ROWS_AT_ONCE[device.type])))
    return [part for part in parts if len(part)] or parts[:1]


def released(loss_of: Callable[..., Tensor], *inputs: Tensor, weights: Iterable[Tensor] = ()) -> Tensor:
    """`loss_of(*inputs)`, which may also use `weights`. It is differentiated at once, and its workings are freed."""
    leaves, weights = [values.detach().requires_grad_() for values in inputs], list(weights)
    loss = loss_of(*leaves)
    gradients = torch.autograd.grad(loss, [*leaves, *weights], materialize_grads=True)
    slope = sum(
        ((v * gradient).sum() for v, gradient in zip([*inputs, *weights], gradients, strict=True)), loss.new_zeros(())
    )
    return loss.detach() + (slope - slope.detach())
