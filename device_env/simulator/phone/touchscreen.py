"""The virtual phone's `getevent`: a touchscreen whose axes are not its pixels, and a button."""

import contextlib
import queue
import time

from device_env.simulator.phone.programs import Process, System

_PATH = "/dev/input/event3"
_STEPS = 4096
# ABS_MT_TRACKING_ID and BTN_TOUCH, as type, code and value.
_CONTACT = {"down": [(3, 0x39, 7), (1, 0x14A, 1)], "up": [(3, 0x39, 0xFFFFFFFF), (1, 0x14A, 0)]}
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
        usage = f"The virtual phone knows only: getevent -lp, getevent -t {_PATH}\n"
        process.stderr(usage.encode())
        return 1
    phone, lines = system.phone, queue.SimpleQueue[str]()

    def report(phase: str, at: tuple[float, float]) -> None:
        across, down = at[0] / phone.size[0], at[1] / phone.size[1]
        # Upright, x runs along the short side. Rotation 1 puts the panel's top on the left.
        turns = (across, down), (1 - down, across), (1 - across, 1 - down), (down, 1 - across)
        x, y = turns[phone.hardware.rotation]
        position = [(3, 0x35, int(x * _STEPS)), (3, 0x36, int(y * _STEPS))]
        events = [*_CONTACT.get(phase, ()), *position * (phase != "up"), (0, 0, 0)]
        stamp = f"[{time.monotonic() + 5000:15.6f}]"
        lines.put("".join(f"{stamp} {t:04x} {c:04x} {v:08x}\r\n" for t, c, v in events))

    phone.glass_listeners.append(report)
    try:
        while not process.hung_up.is_set():
            with contextlib.suppress(queue.Empty):
                process.stdout(lines.get(timeout=0.05).encode())
    finally:
        phone.glass_listeners.remove(report)
    return 0
