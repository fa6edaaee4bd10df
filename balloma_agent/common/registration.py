"""Gymnasium ids: ours, and those of Atari games."""


def register() -> None:
    import gymnasium

    if "BallomaAgent-v0" not in gymnasium.registry:
        gymnasium.register("BallomaAgent-v0", entry_point="balloma_agent:make_env")


def is_atari(name: str) -> bool:
    return name.startswith("ALE/")
