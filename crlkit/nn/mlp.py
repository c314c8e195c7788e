"""Multilayer perceptrons (MLPs) that the methods share."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import silu


def create_mlp(in_features: int, hidden_features: int, out_features: int) -> nn.Sequential:
    """Create an MLP with two hidden layers."""
    return nn.Sequential(
        nn.Linear(in_features, hidden_features),
        nn.SiLU(),
        nn.Linear(hidden_features, hidden_features),
        nn.SiLU(),
        nn.Linear(hidden_features, out_features),
    )


def create_elu_mlp(*sizes: int) -> nn.Sequential:
    """Create an MLP whose layers have `sizes`, from input to output, with ELU between them."""
    layers = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ELU())]
    return nn.Sequential(*layers[:-1])


class SkipMLP(nn.Module):
    """An MLP plus a linear skip connection, which learns the linear part of a map much faster."""

    def __init__(self, in_features: int, hidden_features: int, out_features: int) -> None:
        super().__init__()
        self.deep = create_mlp(in_features, hidden_features, out_features)
        self.shortcut = nn.Linear(in_features, out_features, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.deep(x) + self.shortcut(x)


def create_normalized_mlp(
    in_features: int, hidden_features: int, out_features: int
) -> nn.Sequential:
    """Create an MLP with two hidden layers. LayerNorm keeps it stable at high learning rates."""
    return nn.Sequential(
        nn.Linear(in_features, hidden_features),
        nn.LayerNorm(hidden_features),
        nn.SiLU(),
        nn.Linear(hidden_features, hidden_features),
        nn.LayerNorm(hidden_features),
        nn.SiLU(),
        nn.Linear(hidden_features, out_features),
    )


class GroupedMLP(nn.Module):
    """`k` independent MLPs, evaluated as a batch: (B, k, in_features) to (B, k, out_features)."""

    def __init__(self, k: int, in_features: int, hidden_features: int, out_features: int) -> None:
        super().__init__()
        # Large initial weights and biases give steep activations with diverse thresholds. They are
        # needed because an object's boundary crosses a pixel within a small range of the input.
        self.input_weight = nn.Parameter(
            torch.randn(k, in_features, hidden_features) * 2 / in_features**0.5
        )
        self.input_bias = nn.Parameter(torch.randn(k, 1, hidden_features) * 2)
        self.output_weight = nn.Parameter(
            torch.randn(k, hidden_features, out_features) / hidden_features
        )

    def forward(self, z: Tensor) -> Tensor:
        hidden = silu(self.input_bias.baddbmm(z.transpose(0, 1), self.input_weight))
        return (hidden @ self.output_weight).transpose(0, 1)


def call_frozen(module: nn.Module, x: Tensor) -> Tensor:
    """Compute `module(x)` so that gradients reach `x`, and not the module's parameters."""
    parameters = {name: parameter.detach() for name, parameter in module.named_parameters()}
    return functional_call(module, parameters, (x,))
