"""What the `device` key means."""

import torch

from simlab.errors import UserError


def choose_device(name: str, *, auto: str = "cpu") -> torch.device:
    """The device for `auto`, `cpu` or `cuda`. `auto` names the method's best, if it is there."""
    if name == "auto":
        name = auto if auto == "cpu" or torch.cuda.is_available() else "cpu"
    if name == "cuda" and not torch.cuda.is_available():
        raise UserError(
            f"device=cuda: PyTorch {torch.__version__} finds no CUDA GPU here. Use device=cpu, "
            "or run on a machine with an NVIDIA GPU and a CUDA build of PyTorch."
        )
    return torch.device(name)
