"""An agent whose policy is one network, which actors may need a still copy of."""

import copy
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import torch

from agents.core import Weights

Network = TypeVar("Network", bound=torch.nn.Module)


class NetworkAgent(Generic[Network]):
    """A subclass builds `online`, points `acting` at it, and names all that is saved in `parts`.

    `steady` is the policy that is judged and played: `online` itself, or an average of it.
    """

    online: Network
    acting: Network
    steady: Network
    parts: dict[str, torch.nn.Module | torch.optim.Optimizer]
    steps = 0
    informed = False  # by demonstrations, recordings or another run

    def publish(self) -> None:
        self.acting = copy.deepcopy(self.online)

    def weights(self) -> Weights:
        return {
            name: tensor.to("cpu", copy=True) for name, tensor in self.steady.state_dict().items()
        }

    def policy(self, explore: bool, weights: Weights | None) -> Callable[[], Network]:
        """Gives the network that an actor is to use at that moment."""
        if weights is None:
            return lambda: self.acting if explore else self.steady
        network = copy.deepcopy(self.acting)
        network.load_state_dict(weights)
        return lambda: network

    def start_from(self, weights: Weights) -> None:
        for part in self.parts.values():
            if type(part) is type(self.online):
                part.load_state_dict(weights)
        self.informed = True

    def state(self) -> dict[str, Any]:
        parts = {name: part.state_dict() for name, part in self.parts.items()}
        return {"steps": self.steps, "informed": self.informed} | parts

    def load_state(self, state: dict[str, Any]) -> None:
        self.steps, self.informed = state["steps"], state["informed"]
        for name, part in self.parts.items():
            part.load_state_dict(state[name])
