"""The parts of networks that the agents share."""

import gymnasium
import numpy as np
import torch
from torch import nn


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Encoder(nn.Module):
    """An observation, as `to_tensor` gives it, to `features` numbers."""

    def __init__(self, space: gymnasium.spaces.Box, features: int) -> None:
        super().__init__()
        self.pictures = len(space.shape) == 3
        layers: list[nn.Module] = []
        if self.pictures:
            layers += [nn.Conv2d(space.shape[0], 16, 4, stride=4), nn.ReLU()]
            layers += [nn.Conv2d(16, 32, 4, stride=2), nn.ReLU()]
        trunk = nn.Sequential(*layers, nn.Flatten())
        flat = trunk(torch.zeros(1, *space.shape)).shape[1]
        self.layers = nn.Sequential(trunk, nn.Linear(flat, features), nn.LayerNorm(features), nn.ReLU())

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        if self.pictures:
            observations = observations.float().mul_(1 / 255).sub_(0.5)
        return self.layers(observations)


def mlp(inputs: int, hidden: int, outputs: int, bias: float = 0) -> nn.Sequential:
    """Its outputs start near `bias`."""
    last = nn.Linear(hidden, outputs)
    nn.init.uniform_(last.weight, -3e-3, 3e-3)
    nn.init.constant_(last.bias, bias)
    return nn.Sequential(nn.Linear(inputs, hidden), nn.LayerNorm(hidden), nn.ReLU(), last)


def to_tensor(batch: np.ndarray, device: torch.device) -> torch.Tensor:
    """Pictures stay bytes until they are on the device."""
    tensor = torch.from_numpy(batch).to(device)
    return tensor.float() if tensor.is_floating_point() else tensor


def shifted(batch: np.ndarray, most_px: int, rng: np.random.Generator) -> np.ndarray:
    """Moves each picture at random, repeating its edge (DrQ). Vectors are left as they are."""
    if batch.ndim != 4 or not most_px:
        return batch
    height, width = batch.shape[2:]
    padded = np.pad(batch, ((0, 0), (0, 0), (most_px, most_px), (most_px, most_px)), mode="edge")
    corners = rng.integers(0, 2 * most_px + 1, (len(batch), 2)).tolist()
    return np.stack([p[:, y : y + height, x : x + width] for p, (y, x) in zip(padded, corners, strict=True)])


@torch.no_grad()
def follow(target: nn.Module, online: nn.Module, tau: float) -> None:
    """Moves a target network a share `tau` of the way to the online one."""
    for behind, ahead in zip(target.parameters(), online.parameters(), strict=True):
        behind.lerp_(ahead, tau)
