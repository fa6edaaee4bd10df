from contextlib import closing, suppress
from typing import Annotated, Any

import typer

from balloma_agent.commands import options
from balloma_agent.common.terminal import Terminal
from device_env.common.advice import command
from device_env.common.errors import InputError


def devices(
    as_json: options.Json = False,
    windows: Annotated[
        bool, typer.Option("--windows", help="List only the desktop's windows, also with --json.")
    ] = False,
) -> None:
    """List phones, the unusable ones too, each with its fix, and the desktop's windows."""
    terminal = Terminal(as_json)
    if windows:
        for text, data in (found := _windows()):
            terminal.result(text, data)
        if not found:
            terminal.say("No window is open. Start the game.")
        return
    try:
        _list_phones(terminal)
    finally:  # windows need no adb
        with suppress(InputError):
            # A program that reads the JSON takes each line for a phone.
            if not as_json and (found := _windows()):
                terminal.say("\nWindows of this desktop:")
                terminal.say("\n".join(f"  {text}" for text, _ in found))


def _list_phones(terminal: Terminal) -> None:
    from device_env.backends.android.adb import list_phones

    phones = list_phones()
    width = max((len(phone.serial) for phone in phones), default=0)
    for phone in phones:
        state = phone.state if phone.fix else "ready"
        text = f"{phone.serial:{width}}  {state}  {phone.model}".rstrip()
        data = {key: getattr(phone, key) for key in ("serial", "state", "model", "fix")}
        terminal.result(f"{text}\n    {phone.fix}" if phone.fix else text, data)
    if not phones:
        terminal.say(
            "No phone is attached. Turn on USB debugging in its Developer options and plug it in, "
            "or use --device virtual."
        )


def _windows() -> list[tuple[str, dict[str, Any]]]:
    """Each as text and as data. Raises an `InputError` without the extra or a display."""
    from device_env.backends.desktop.backend import open_windows
    from device_env.backends.desktop.windows import titled

    found = []
    with closing(open_windows()) as desktop:
        for window in (visible := desktop.visible()):
            if (rect := window.rect()) is None or min(rect.size) < 10:
                continue
            (width, height), title = rect.size, window.title.strip()
            by_title = title and title.isprintable() and len(titled(visible, title)) == 1
            device = "desktop:" + (
                title if by_title else f"{width}x{height}+{rect.left}+{rect.top}"
            )
            about = f"{width}x{height}" if by_title else repr(title)
            data = {"device": device, "title": title, "width": width, "height": height}
            found.append((f"{command(device, program='--device')}  ({about})", data))
    return found
