"""The parts of networks that the agents share."""

import ctypes
import os
import platform

import torch
from torch import nn

from agents.core import UnfitTask
from agents.views import Seen, Views

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def tune_process() -> None:
    """Settings of the whole process, which suit small networks that are updated often."""
    if "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(1)  # they are too small to share out
    torch.set_flush_denormal(True)  # Adam's averages decay into them, and CPUs crawl on them
    if platform.libc_ver()[0] == "glibc":
        # It would hand each batch's memory back, and fault it in again: a fifth of an update.
        for parameter, size in ((_M_MMAP_THRESHOLD, 32 << 20), (_M_TRIM_THRESHOLD, 128 << 20)):
            ctypes.CDLL(None).mallopt(parameter, size)


def accelerator(wanted: str) -> torch.device:
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if wanted != "auto" and not present[wanted]:
        raise UnfitTask(
            f"torch finds no {wanted} device here. Use --accelerator cpu, or install a build of "
            "torch for your GPU ('python run.py --gpu' does)."
        )
    return torch.device(
        next(name for name, there in present.items() if there and wanted in ("auto", name))
    )


class Encoder(nn.Module):
    """Pixels, numbers or both, to `features` numbers."""

    def __init__(self, views: Views, features: int, channels: int) -> None:
        super().__init__()
        self.pictures, flat = views.pictures, 0
        if views.pictures:
            self.patches = nn.Conv2d(views.patch_values, channels, 1)
            self.mix = nn.Conv2d(channels, 32, 3, stride=2)
            self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
            flat = self._convolve(torch.zeros(1, views.patch_values, *views.grid)).numel()
        inputs = flat + views.frames * views.frame_numbers
        self.dense = nn.Sequential(nn.Linear(inputs, features), nn.LayerNorm(features), nn.ReLU())

    def forward(self, seen: Seen) -> torch.Tensor:
        if not self.pictures:
            return self.dense(seen.numbers)
        return self.dense(torch.cat([self._convolve(seen.patches), seen.numbers], dim=1))

    def _convolve(self, pixels: torch.Tensor) -> torch.Tensor:
        # The same as bringing the pixels to between -1 and 1, without two passes over them.
        weight, bias = self.patches.weight, self.patches.bias
        assert bias is not None
        patches = nn.functional.conv2d(pixels, weight / 127.5, bias - weight.sum((1, 2, 3)))
        return self.mix(patches.relu_()).relu_().movedim(1, -1).flatten(1)


def mlp(inputs: int, hidden: int, outputs: int, bias: float = 0) -> nn.Sequential:
    """Its outputs start near `bias`."""
    last = nn.Linear(hidden, outputs)
    nn.init.uniform_(last.weight, -3e-3, 3e-3)
    nn.init.constant_(last.bias, bias)
    return nn.Sequential(nn.Linear(inputs, hidden), nn.LayerNorm(hidden), nn.ReLU(), last)


@torch.no_grad()
def follow(target: nn.Module, online: nn.Module, tau: float) -> None:
    """Moves a target network a share `tau` of the way to the online one."""
    torch._foreach_lerp_(list(target.parameters()), list(online.parameters()), tau)
