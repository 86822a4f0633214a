"""AdamW and gradient descent, as one fused kernel a step.

They call PyTorch's functions and not its classes, whose first use imports the compiler for seconds.
"""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd


class Optimiser:
    def __init__(
        self, weights: Iterable[Tensor], kind: str, momentum: float, weight_decay: float
    ) -> None:
        self._weights = list(weights)
        self._is_adam, self._momentum, self._decay = kind == "adam", momentum, weight_decay
        self._means = [torch.zeros_like(weight) for weight in self._weights]
        own = self._weights * self._is_adam
        self._squares = [torch.zeros_like(weight) for weight in own]
        self._counts = [torch.zeros((), device=weight.device) for weight in own]

    @property
    def state(self) -> list[Tensor]:
        return [*self._means, *self._squares, *self._counts]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Follow the gradients, and clear them."""
        gradients = [weight.grad for weight in self._weights if weight.grad is not None]
        if self._is_adam:
            adamw(
                *(self._weights, gradients, self._means, self._squares, [], self._counts),
                fused=True,
                amsgrad=False,
                beta1=self._momentum,
                beta2=0.99,
                lr=rate,
                weight_decay=self._decay,
                eps=1e-8,
                maximize=False,
            )
        else:
            sgd(
                self._weights,
                gradients,
                [*self._means],
                foreach=True,
                weight_decay=self._decay,
                momentum=self._momentum,
                lr=rate,
                dampening=0,
                nesterov=False,
                maximize=False,
            )
        for weight in self._weights:
            weight.grad = None
