"""The replay buffer and the rollout buffer."""
