"""One training step: a batch, the loss, the optimizers, and the model's update hooks."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.optim import Adam, Optimizer

from crlkit.models import Model, Schedule
from crlkit.training.cuda_graph import CudaGraphReplay
from crlkit.training.devices import is_on_device, sample_batch
from crlkit.training.random_state import fork_rng, get_rng_devices
from crlkit.training.shampoo import Shampoo

MAX_GRADIENT_NORM = 10.0
LEARNING_RATE_WARMUP_STEPS = 100


def get_learning_rate(schedule: Schedule, step: int) -> float:
    """Linear warmup, a constant rate, and linear decay over the second half of the steps.

    >>> [get_learning_rate(Schedule(1_000, learning_rate=1.0), step) for step in (10, 400, 1_000)]
    [0.1, 1.0, 0.01]
    """
    decay = 0.01 + 2 * (1 - step / schedule.steps)
    return schedule.learning_rate * min(step / LEARNING_RATE_WARMUP_STEPS, 1, decay)


class TrainingStep:
    """Owns the optimizers of `model`, and takes one step on `examples` at each call."""

    def __init__(
        self, model: Model, examples: Sequence[Tensor], schedule: Schedule, cuda_graph: bool = False
    ) -> None:
        self.model, self.schedule = model, schedule
        count = model.count_validation_rows(len(examples[0]))
        self.validation_examples = [tensor[:count] for tensor in examples if count]
        self.examples = [tensor[count:] for tensor in examples] if count else examples
        self.initial_global_step = int(model.global_step)
        self.term_names: list[str] = []
        self.replay = None
        if cuda_graph and model.device.type == "cuda" and is_on_device(examples):
            self.replay = CudaGraphReplay(self.run_on_device, model.device)
        self._create_optimizers()

    def _create_optimizers(self) -> None:
        model, schedule, is_replayed = self.model, self.schedule, self.replay is not None
        self.optimizers: dict[str, Optimizer] = {}
        auxiliary: set[Tensor] = set()
        for name, rate in model.auxiliary_learning_rates.items():
            parameters = list(model.get_submodule(name).parameters())
            self.optimizers[name] = Adam(parameters, rate, fused=True, capturable=is_replayed)
            auxiliary.update(parameters)
        self.parameters = [p for p in model.parameters() if p.requires_grad and p not in auxiliary]
        layers = [layer for layer in model.modules() if isinstance(layer, nn.Linear | nn.Conv2d)]
        matrices = {layer.weight for layer in layers} if schedule.shampoo else set()

        # A replayed step reads the learning rate from device memory.
        self.learning_rate = torch.zeros((), device=model.device) if is_replayed else 0.0
        self.scheduled_groups = []
        if parameters := [p for p in self.parameters if p not in matrices]:
            self.optimizers["adam"] = Adam(
                parameters, self.learning_rate, (0.9, 0.99), fused=True, capturable=is_replayed
            )
            self.scheduled_groups += self.optimizers["adam"].param_groups
        if parameters := [p for p in self.parameters if p in matrices]:
            self.optimizers["shampoo"] = Shampoo(
                parameters, self.learning_rate, schedule.weight_decay
            )
            self.scheduled_groups += self.optimizers["shampoo"].param_groups

    def __call__(self, step: int) -> Tensor:
        """Take step number `step` of the schedule, from 1. Return the values of the loss terms."""
        if not self.model.training:
            self.model.train()
        learning_rate = get_learning_rate(self.schedule, step)
        if isinstance(self.learning_rate, Tensor):
            self.learning_rate.fill_(learning_rate)
        else:
            for group in self.scheduled_groups:
                group["lr"] = learning_rate
        values = self.replay() if self.replay else self.run_on_device()
        with torch.no_grad():
            if isinstance(shampoo := self.optimizers.get("shampoo"), Shampoo):
                shampoo.update_preconditioners(step)
            self.model.update_on_host(self.initial_global_step + step)
        return values

    def run_on_device(self) -> Tensor:
        """The part of a step that has static shapes, and reads no tensor's value on the host."""
        model = self.model
        for optimizer in self.optimizers.values():
            optimizer.zero_grad()
        loss = model.loss(*sample_batch(self.examples, self.schedule.batch_size, model.device))
        terms = loss if isinstance(loss, Mapping) else {"loss": loss}
        if not self.term_names:
            _check_terms(model, terms)
            self.term_names = list(terms)
        values = torch.stack(list(terms.values()))
        values.sum().backward()
        nn.utils.clip_grad_norm_(self.parameters, MAX_GRADIENT_NORM)
        for optimizer in self.optimizers.values():
            optimizer.step()
        with torch.no_grad():
            self._call_update_hook(getattr(loss, "statistics", {}))
            model.global_step.add_(1)
        return values.detach()

    @torch.no_grad()
    def compute_validation_loss(self) -> float:
        """The loss on the held-out examples, with the same random numbers at every call."""
        model = self.model.eval()
        with fork_rng(0, get_rng_devices(model.device)):
            loss = model.loss(*(tensor.to(model.device) for tensor in self.validation_examples))
        return float(sum(loss.values()) if isinstance(loss, Mapping) else loss)

    def _call_update_hook(self, statistics: dict[str, Tensor]) -> None:
        try:
            self.model.update(statistics)
        except KeyError as error:
            if statistics:
                raise
            raise TypeError(
                f"{type(self.model).__name__}.update needs the statistic {error}, but loss did not "
                'return LossTerms. To add a term, return super().loss(*batch) | {"name": term}.'
            ) from None

    def state_dict(self) -> dict[str, Tensor]:
        """The optimizers' state, as tensors named optimizer/parameter index/name."""
        return {
            f"{optimizer_name}/{index}/{name}": tensor
            for optimizer_name, optimizer in self.optimizers.items()
            for index, parameter in enumerate(optimizer.param_groups[0]["params"])
            for name, tensor in optimizer.state.get(parameter, {}).items()
        }

    def load_state_dict(self, tensors: Mapping[str, Tensor]) -> None:
        """Restore the optimizers from the result of `state_dict`."""
        for key, tensor in tensors.items():
            optimizer_name, index, name = key.split("/")
            optimizer = self.optimizers[optimizer_name]
            parameter = optimizer.param_groups[0]["params"][int(index)]
            optimizer.state[parameter][name] = tensor.to(parameter.device, copy=True)


def _check_terms(model: Model, terms: Mapping[str, object]) -> None:
    for name, term in terms.items():
        if not isinstance(term, Tensor) or term.ndim != 0:
            actual = f"shape {tuple(term.shape)}" if isinstance(term, Tensor) else repr(term)
            raise TypeError(
                f"{type(model).__name__}.loss must return a scalar tensor, or a dict of them; "
                f"got {actual} for {name!r}. Average a per-example loss with .mean()."
            )
