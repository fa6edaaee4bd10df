"""Android's codes for a profile's keys, from android.view.KeyEvent."""

from string import ascii_lowercase, digits

KEYCODES = {
    **{digit: 7 + n for n, digit in enumerate(digits)},
    **{letter: 29 + n for n, letter in enumerate(ascii_lowercase)},
    "up": 19, "down": 20, "left": 21, "right": 22,
    "shift": 59, "space": 62, "enter": 66, "backspace": 67, "esc": 111,
}  # fmt: skip
