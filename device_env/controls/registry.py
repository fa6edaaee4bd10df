"""The kinds of control that a profile can offer."""

from typing import Annotated, get_args

from pydantic import Field

from device_env.controls.base import BaseControl
from device_env.controls.kinds import (
    buttons,
    drag,
    gamepad,
    hold,
    joystick,
    keys,
    press,
    slide,
    swipe,
    tap,
    tilt,
)

_Kinds = (
    swipe.SwipeControl
    | tap.TapControl
    | hold.HoldControl
    | slide.SlideControl
    | press.PressControl
    | buttons.ButtonsControl
    | drag.DragControl
    | joystick.JoystickControl
    | gamepad.GamepadControl
    | tilt.TiltControl
    | keys.KeysControl
)
Control = Annotated[_Kinds, Field(discriminator="kind")]
CONTROLS: dict[str, type[BaseControl]] = {
    get_args(model.model_fields["kind"].annotation)[0]: model for model in get_args(_Kinds)
}
