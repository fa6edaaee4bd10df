"""The kinds of control that a profile can offer."""

from typing import Annotated, get_args

from pydantic import Field

from device_env.controls import joystick, keys, press, swipe, tap, tilt
from device_env.controls.base import BaseControl

_Kinds = (
    swipe.SwipeControl
    | tap.TapControl
    | press.PressControl
    | joystick.JoystickControl
    | tilt.TiltControl
    | keys.KeysControl
)
Control = Annotated[_Kinds, Field(discriminator="kind")]
CONTROLS: dict[str, type[BaseControl]] = {
    get_args(model.model_fields["kind"].annotation)[0]: model for model in get_args(_Kinds)
}
