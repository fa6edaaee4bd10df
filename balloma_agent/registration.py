"""Registers our Gymnasium id without importing Gymnasium, which is slow to import."""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType


def register() -> None:
    """Now if Gymnasium has been imported, and otherwise as soon as it is."""
    if gymnasium := sys.modules.get("gymnasium"):
        gymnasium.register("BallomaAgent-v0", entry_point="balloma_agent:make_env")
    else:
        sys.meta_path.insert(0, _Watch())


class _Watch:
    """Lets Python find and load Gymnasium as usual, and then steps out of the way."""

    _searching = False

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name != "gymnasium" or self._searching:
            return None
        self._searching = True
        try:
            spec = find_spec(name)
        finally:
            self._searching = False
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_register(module: ModuleType) -> None:
                load(module)
                if module.__name__ == name and self in sys.meta_path:
                    sys.meta_path.remove(self)
                    register()

            spec.loader.exec_module = load_and_register  # type: ignore[method-assign]
        return spec
