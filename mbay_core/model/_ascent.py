"""L-BFGS for many independent problems at once. torch's own shares one line search among them all."""

from collections.abc import Callable

import torch
from torch import Tensor

Objective = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
"""(points, their problems' numbers) to (values, gradients)."""
Preconditioner = Callable[[Tensor, Tensor], Tensor]
"""(vectors, their problems' numbers) to those vectors under an approximate inverse Hessian."""

_MEMORY = 8


def ascend(
    objective: Objective, precondition: Preconditioner, start: Tensor, steps: int, tolerance: float
) -> Tensor:
    """Maximise each row's problem, until its next step promises less than `tolerance` or `steps` are spent.

    Each step costs one evaluation. A step that fails is tried again shorter.
    """
    result = start.clone()
    active = torch.arange(len(start), device=start.device)
    point = start
    value, gradient = objective(point, active)
    reach = torch.ones_like(value)
    history: list[tuple[Tensor, Tensor, Tensor]] = []
    for step in range(steps):
        direction = _direction(gradient, history, lambda v, rows=active: precondition(v, rows))  # type: ignore[misc]
        slope = _dot(gradient, direction)[:, 0]
        # The first step is always taken: even a lone word should get its direction.
        going = slope * reach > (2 * tolerance if step else 0)
        if not going.all():
            active, point, value, gradient, reach, direction, slope = (
                tensor[going] for tensor in (active, point, value, gradient, reach, direction, slope)
            )
            history = [(move[going], change[going], weight[going]) for move, change, weight in history]
            if not len(active):
                break
        move = reach[:, None] * direction
        new_value, new_gradient = objective(point + move, active)
        # Near the top, rounding hides the gain of a long document; a slope still uphill shows it.
        still_uphill = (_dot(new_gradient, move)[:, 0] >= 0) & (new_value >= value - 1e-5 * value.abs())
        gained = (new_value > value) | still_uphill
        change = (gradient - new_gradient).nan_to_num(0, 0, 0)
        curvature = _dot(move, change)
        usable = gained[:, None] & (curvature > 1e-12)
        history = [*history[1 - _MEMORY :], (move, change * usable, torch.where(usable, 1 / curvature, 0))]
        # The top of the parabola through the failed step.
        promised = slope * reach
        shorter = (promised / (2 * (promised + value - new_value))).nan_to_num(0.1).clamp(0.1, 0.5)
        reach = torch.where(gained, (4 * reach).clamp(max=1), shorter * reach)
        point = torch.where(gained[:, None], point + move, point)
        gradient = torch.where(gained[:, None], new_gradient, gradient)
        value = torch.where(gained, new_value, value)
        result[active] = point
    return result


def _direction(
    gradient: Tensor, history: list[tuple[Tensor, Tensor, Tensor]], precondition: Callable[[Tensor], Tensor]
) -> Tensor:
    """The two-loop recursion."""
    direction, amounts = gradient.clone(), []
    for move, change, weight in reversed(history):
        amounts.append(weight * _dot(move, direction))
        direction.addcmul_(amounts[-1], change, value=-1)
    direction = precondition(direction)
    for (move, change, weight), amount in zip(history, reversed(amounts), strict=True):
        direction.addcmul_(amount - weight * _dot(change, direction), move)
    return direction


def _dot(left: Tensor, right: Tensor) -> Tensor:
    return (left * right).sum(dim=1, keepdim=True)
