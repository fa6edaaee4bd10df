"""Episodes as a JUnit file: a case for each, which fails if the game did. Losing is no failure."""

import re
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from balloma_agent.rollout.driver import Logger
from balloma_agent.rollout.step import Step
from balloma_agent.runs.event_log import picture_bytes
from device_env.common import files
from device_env.common.errors import BallomaError, InputError
from device_env.recovery.events import Event
from device_env.step_info import INTERRUPTED

_FAILURES = ("crashed", "frozen", "unknown-screen", "stuck", "button")
_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


@dataclass
class _Case:
    device: str
    step: Step | None = None
    events: list[tuple[Event, Path | None]] = field(default_factory=list)
    error: str | None = None

    @property
    def failures(self) -> list[tuple[Event, Path | None]]:
        return [pair for pair in self.events if pair[0].kind in _FAILURES]


class JUnit(Logger, AbstractContextManager["JUnit"]):
    """What happens between two episodes belongs to the second. Each device is a suite."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() != ".xml" or path.is_dir():
            raise InputError(
                f"{path} is not the name of an XML file. Give --junit one, like it.xml."
            )
        self._path, self.subject = path, "balloma-agent"
        self._folder = path.with_name(f"{path.stem}-pictures")
        for stale in (path, *self._folder.glob("[0-9][0-9][0-9][0-9]-*.jpg")):
            stale.unlink(missing_ok=True)
        self._cases: list[_Case] = []
        self._open: dict[str, _Case] = {}
        self._pictures = 0

    @property
    def failures(self) -> int:
        return sum(bool(case.failures or case.error) for case in self._cases)

    def log_step(self, step: Step) -> None:
        self._case(step.device).step = replace(step, view=None, clip=None)
        if step.last:
            del self._open[step.device]

    def log_event(self, event: Event, device: str) -> None:
        case, picture = self._case(device), None
        if event.picture is not None and event.kind in _FAILURES:
            self._pictures += 1
            picture = self._folder / f"{self._pictures:04d}-{event.kind}.jpg"
            files.write_atomically(picture, picture_bytes(event.picture))
        case.events.append((replace(event, picture=None), picture))

    def give_up(self, message: str, device: str | None = None) -> None:
        """On that device, or else that of the newest case."""
        self._case(device or (self._cases[-1].device if self._cases else "start")).error = message

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """Writes the file, with the error that ended play, if any."""
        if isinstance(error, BallomaError):
            self.give_up(str(error))
        root = Element("testsuites", name=_text(self.subject))
        for device in dict.fromkeys(case.device for case in self._cases):
            suite = SubElement(root, "testsuite", name=_text(device))
            for number, case in enumerate((c for c in self._cases if c.device == device), 1):
                self._write_case(suite, number, case)
        for parent in (root, *root):
            for name, tag in _COUNTED.items():
                parent.set(name, str(len(parent.findall(f".//{tag}"))))
            time_s = sum(float(case.get("time", 0)) for case in parent.iter("testcase"))
            parent.set("time", f"{time_s:.3f}")
        indent(root)
        files.write_atomically(self._path, tostring(root, "utf-8", xml_declaration=True))

    def _case(self, device: str) -> _Case:
        if device not in self._open:
            self._open[device] = _Case(device)
            self._cases.append(self._open[device])
        return self._open[device]

    def _write_case(self, suite: Element, number: int, case: _Case) -> None:
        step = case.step
        outcome = (step and step.info.outcome) or "not finished"
        element = SubElement(suite, "testcase", name=f"episode {number}")
        element.set("classname", _text(f"{self.subject} on {case.device}"))
        element.set("time", f"{(step and step.info.elapsed_s) or 0:.3f}")
        said = [f"{event.kind}: {event.message}" for event, _ in case.events]
        if failures := case.failures:
            event = failures[0][0]
            why = SubElement(element, "failure", type=event.kind, message=_text(event.message))
            why.text = _text("\n".join(f"{e.message} Picture: {path}" for e, path in failures))
        elif case.error:
            SubElement(element, "error", message=_text(case.error))
        elif outcome in (INTERRUPTED, "not finished"):
            SubElement(element, "skipped", message=_text(said[-1] if said else outcome))
        if step:
            said.insert(0, f"{outcome}, return {step.episode_return:.2f}, {step.index + 1} steps")
        said += [f"[[ATTACHMENT|{path.resolve()}]]" for _, path in failures if path]
        SubElement(element, "system-out").text = _text("\n".join(said))


def _text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)
