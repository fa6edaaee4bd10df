"""The parts of networks that the agents share."""

import gymnasium
import numpy as np
import torch
from torch import nn

from agents.core import UnfitTask


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Encoder(nn.Module):
    """Observations, as `Views` gives them, to `features` numbers."""

    def __init__(self, shape: tuple[int, ...], features: int) -> None:
        super().__init__()
        self.convolutions = nn.Sequential()
        if len(shape) == 3:
            if min(shape[1:]) < 12:
                raise UnfitTask(
                    f"The network would see {shape[2]}x{shape[1]} pixels, and needs 12x12. Enlarge "
                    "the observation, or lower learner.shift_px."
                )
            first = nn.Conv2d(shape[0], 16, 4, stride=4)
            second = nn.Conv2d(16, 32, 3, stride=2)
            self.convolutions.extend([first, nn.ReLU(), second, nn.ReLU()])
            self.convolutions.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        flat = self.convolutions(torch.zeros(1, *shape)).numel()
        self.dense = nn.Sequential(nn.Linear(flat, features), nn.LayerNorm(features), nn.ReLU())

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return self.dense(self.convolutions(observations).movedim(1, -1).flatten(1))


class Views:
    """Turns batches of observations into what networks take.

    Pictures lose `shift_px` at each edge: the middle is kept for acting, and a part at random for
    learning (Laskin et al., 2020). Channels go last in memory, where CPUs convolve twice as fast.
    """

    def __init__(self, space: gymnasium.spaces.Box, shift_px: int, device: torch.device) -> None:
        self._shift_px, self._device = shift_px, device
        self.shape = (space.shape[0], *(side - 2 * shift_px for side in space.shape[1:]))

    def middle(self, batch: np.ndarray) -> torch.Tensor:
        return self._tensor(batch, [(self._shift_px, self._shift_px)] * len(batch))

    def shifted(self, batch: np.ndarray, rng: np.random.Generator) -> torch.Tensor:
        return self._tensor(
            batch, rng.integers(0, 2 * self._shift_px + 1, (len(batch), 2)).tolist()
        )

    def _tensor(self, batch: np.ndarray, corners: list[tuple[int, int]]) -> torch.Tensor:
        if len(self.shape) != 3:
            return torch.as_tensor(batch, dtype=torch.float32, device=self._device)
        _, height, width = self.shape
        parts = [
            p[:, y : y + height, x : x + width] for p, (y, x) in zip(batch, corners, strict=True)
        ]
        pixels = torch.from_numpy(np.stack(parts)).to(self._device)
        return pixels.contiguous(memory_format=torch.channels_last).float().div_(127.5).sub_(1)


def mlp(inputs: int, hidden: int, outputs: int, bias: float = 0) -> nn.Sequential:
    """Its outputs start near `bias`."""
    last = nn.Linear(hidden, outputs)
    nn.init.uniform_(last.weight, -3e-3, 3e-3)
    nn.init.constant_(last.bias, bias)
    return nn.Sequential(nn.Linear(inputs, hidden), nn.LayerNorm(hidden), nn.ReLU(), last)


@torch.no_grad()
def follow(target: nn.Module, online: nn.Module, tau: float) -> None:
    """Moves a target network a share `tau` of the way to the online one."""
    for behind, ahead in zip(target.parameters(), online.parameters(), strict=True):
        behind.lerp_(ahead, tau)
