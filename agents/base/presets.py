"""The parts of presets that the learners from replay share."""

# What the first papers did without.
TEXTBOOK = {
    "gamma": 0.99, "n_step": 1, "initial_value": 0, "shift_px": 0, "longest_hold": 1,
    "priority": 0, "curiosity": 0, "averaging": 1, "warmup_steps": 1000, "scale_rewards": False,
    "encoder": "flat", "channels": 16, "features": 256,
}  # fmt: skip
# Tasks without pictures, whose steps cost next to nothing.
GYMNASIUM = {
    "gamma": 0.99, "initial_value": 0, "longest_hold": 1, "priority": 0, "curiosity": 0,
    "averaging": 0.02, "warmup_steps": 1000, "scale_rewards": False, "encoder": "flat",
    "channels": 16,
}  # fmt: skip
CONTINUOUS_GYMNASIUM = GYMNASIUM | {
    "gamma": 0.98, "n_step": 1, "learning_rate": 1e-3, "actor_learning_rate": 1e-3,
    "batch_size": 128, "updates_per_step": 1, "tau": 0.01,
}  # fmt: skip
# For a GPU, or a fast-forwarded game and patience.
LARGE = {
    "encoder": "pooled", "channels": 96, "features": 384, "batch_size": 128, "updates_per_step": 4,
    "learning_rate": 5e-4, "matrix_learning_rate": 1e-4,
}  # fmt: skip
