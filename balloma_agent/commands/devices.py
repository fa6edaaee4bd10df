from balloma_agent.commands import options
from balloma_agent.common.terminal import Terminal


def devices(as_json: options.Json = False) -> None:
    """List phones, the unusable ones too, each with its fix."""
    from device_env.backends.android.adb import list_phones

    terminal = Terminal(as_json)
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
