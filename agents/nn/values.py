"""How a network's outputs stand for a value, and the loss that moves them to a target."""

import torch
from torch import nn

_SPREAD = 0.75  # of a target, in bins


class Values(nn.Module):
    """With `bins`, a value is a histogram, fitted by cross-entropy (Farebrother et al., 2024).

    The bins are even in sign(x) log(1 + |x|), so they are finest near zero. Without them, a value
    is one number, fitted by the Huber loss.

    The far bins stand for large values, so the least noise in them would outweigh the difference
    between two actions. Each bin therefore loses `trim` of an even share before the mean is taken.
    """

    edges: torch.Tensor
    centres: torch.Tensor

    def __init__(self, bins: int, lowest: float, highest: float, trim: float = 0) -> None:
        super().__init__()
        self._least = trim / max(bins, 1)
        self.bins, self.outputs, self._ends = bins, max(bins, 1), (lowest, highest)
        low, high = _squashed(torch.tensor([lowest, highest], dtype=torch.float32)).tolist()
        edges = torch.linspace(low, high, self.outputs + 1)
        middles = (edges[1:] + edges[:-1]) / 2
        self._width = (high - low) / self.outputs
        self.register_buffer("edges", edges)
        self.register_buffer("centres", middles.sign() * middles.abs().expm1())

    def outputs_for(self, value: float) -> torch.Tensor:
        """Outputs that mean `value`, loosely held."""
        if not self.bins:
            return torch.tensor([value])
        spread = -0.5 * (self.centres - value).square() / (1 + value**2)
        return spread.clamp(min=-8)

    def forward(self, outputs: torch.Tensor) -> torch.Tensor:
        if not self.bins:
            return outputs.squeeze(-1)
        shares = (outputs.softmax(-1) - self._least).relu()
        return shares @ self.centres / shares.sum(-1)

    def losses(self, outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        if not self.bins:
            return nn.functional.huber_loss(outputs.squeeze(-1), targets, reduction="none")
        distances = self.edges - _squashed(targets.clamp(*self._ends))[:, None]
        shares = torch.erf(distances / (2**0.5 * _SPREAD * self._width)).diff(dim=1)
        shares = shares / shares.sum(1, keepdim=True)
        return nn.functional.cross_entropy(outputs, shares, reduction="none")


def _squashed(values: torch.Tensor) -> torch.Tensor:
    return values.sign() * values.abs().log1p()
