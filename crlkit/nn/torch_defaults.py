"""Isolation from the global torch settings of the calling program."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def use_torch_defaults() -> Iterator[None]:
    """Enable gradients, leave inference mode, and make float32 the default dtype, until exit."""
    previous_dtype = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with torch.inference_mode(False), torch.enable_grad():
            yield
    finally:
        if previous_dtype != torch.float32:  # otherwise it could undo another thread's exit
            torch.set_default_dtype(previous_dtype)
