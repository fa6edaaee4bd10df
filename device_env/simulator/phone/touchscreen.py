"""The virtual phone's `getevent`: a touchscreen whose axes are not its pixels, and a button."""

import contextlib
import queue
import time

from device_env.simulator.phone.programs import Process, System

_PATH = "/dev/input/event3"
_STEPS = 4096
_LISTING = f"""\
add device 1: /dev/input/event0
  name:     "gpio-keys"
  events:
    KEY (0001): KEY_VOLUMEUP
  input props:
    <none>
add device 2: {_PATH}
  name:     "touchscreen"
  events:
    KEY (0001): BTN_TOUCH
    ABS (0003): ABS_MT_SLOT           : value 0, min 0, max 9, fuzz 0, flat 0
                ABS_MT_POSITION_X     : value 0, min 0, max {_STEPS - 1}, fuzz 0, flat 0
                ABS_MT_POSITION_Y     : value 0, min 0, max {_STEPS - 1}, fuzz 0, flat 0
  input props:
    INPUT_PROP_DIRECT
"""


def getevent(system: System, process: Process) -> int:
    if process.words[1:] == ["-lp"]:
        process.stdout(_LISTING.encode())
        return 0
    if process.words[1:] != ["-t", _PATH]:
        process.stderr(
            f"The virtual phone knows only: getevent -lp, getevent -t {_PATH}\n".encode()
        )
        return 1
    phone, lines = system.phone, queue.SimpleQueue[str]()

    def heard(phase: str, at: tuple[float, float]) -> None:
        across, down = at[0] / phone.size[0], at[1] / phone.size[1]
        # Upright, x runs along the short side. Rotation 1 puts the panel's top on the left.
        turns = (across, down), (1 - down, across), (1 - across, 1 - down), (down, 1 - across)
        x, y = turns[phone.hardware.rotation]
        events = [(3, 0x35, int(x * _STEPS)), (3, 0x36, int(y * _STEPS))]
        if phase != "move":
            lifted = phase == "up"
            events = [
                (3, 0x39, 0xFFFFFFFF if lifted else 7),
                (1, 0x14A, not lifted),
                *events * (not lifted),
            ]
        stamp = f"[{time.monotonic() + 5000:15.6f}]"
        lines.put(
            "".join(f"{stamp} {t:04x} {c:04x} {v:08x}\r\n" for t, c, v in [*events, (0, 0, 0)])
        )

    phone.glass_listeners.append(heard)
    try:
        while not process.hung_up.is_set():
            with contextlib.suppress(queue.Empty):
                process.stdout(lines.get(timeout=0.05).encode())
    finally:
        phone.glass_listeners.remove(heard)
    return 0
