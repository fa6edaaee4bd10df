"""`calibrate --observe` and `--explore`: from play to a saved profile that has been checked."""

import math
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache

from balloma_agent.common.terminal import Terminal
from balloma_agent.config.layers import Request
from balloma_agent.config.settings import RunSettings
from balloma_agent.workflows.calibration import capturing
from balloma_agent.workflows.calibration.in_browser import edit_in_browser
from balloma_agent.workflows.calibration.prompter import TerminalPrompter
from calibration.check.overview import draw_overview
from calibration.learn.blank import BLANK
from calibration.learn.play.controls import control_of
from calibration.learn.play.findings import Findings, Hints, NothingFound, conclude
from calibration.learn.play.summary import summary
from calibration.learn.play.timeline import Timeline, runs_of
from calibration.sources.live.camera import Camera
from calibration.sources.live.demonstrations import keep_demonstrations
from calibration.sources.live.explorer import Explorer
from calibration.sources.live.placing import grid_for
from calibration.sources.live.trial import Trial, try_out
from calibration.sources.live.watching import stored_play
from device_env.backends.base import Backend
from device_env.backends.choice import choose_device
from device_env.common.advice import command
from device_env.common.errors import BallomaError, InputError
from device_env.common.pictures import write_picture
from device_env.common.schema import suggest
from device_env.controls.gestures import Fingers, Tilt
from device_env.controls.registry import CONTROLS
from device_env.profiles.games import Game, load_or_start
from device_env.profiles.profile import Profile
from device_env.readings.text import recogniser
from device_env.step_info import TIME_UP

_PICTURE = "overview.png"


@dataclass(frozen=True)
class Mode:
    """With `yes`, nothing is asked. `allowed` is consent to random touches, given beforehand."""

    explores: bool
    yes: bool
    allowed: bool


def set_up(request: Request, mode: Mode, terminal: Terminal) -> None:
    """Raises after saving, if a doubt is left that nobody has cleared."""
    given = request.settings()
    _check(given, mode, request.cluster)
    backend, notice = choose_device(given if mode.explores else capturing.in_real_time(given))
    if notice:
        terminal.say(notice)
    start = load_or_start(str(given.game), BLANK)
    kept = start.profile.model_dump(include={"app", "window"})
    blank = replace(start, profile=Profile.model_validate(BLANK | kept | backend.new_profile()))
    prompter = TerminalPrompter(terminal, not mode.yes)
    if not start.is_new:
        terminal.warn(
            f"This replaces the profile '{start.name}' by one in {start.local}. What that folder "
            "holds now is backed up within it, and no other file is changed."
        )
        if not (mode.yes or prompter.agrees("Go on?")):
            raise InputError("Nothing was changed. Give --game another name, or add --yes.")
    hints = Hints(given.actions, given.rate, pick=cache(prompter.pick_the_score))
    if backend.footage and not mode.explores:
        terminal.say(f"Reading {backend.footage}.")
        hints = replace(hints, person_s=math.inf)
        findings, trial = conclude(blank, Timeline(stored_play(backend.footage)), hints), None
    else:
        capturing.check_device(backend, mode.explores, mode.allowed, prompter)
        with ExitStack() as stack:
            camera = stack.enter_context(capturing.opened(backend, blank, given))
            blank = blank.draft({"app": camera.app or blank.profile.app})
            if given.actions:
                capturing.require(control_of(given.actions), camera)
            if mode.explores:
                explorer = Explorer(camera, str(given.actions), given.seed)
                capturing.explore(explorer, camera, given, terminal)
            else:
                capturing.observe(camera, given, request.port or 0, not mode.yes, terminal)
                hints, explorer = replace(hints, person_s=camera.time_s), None
            findings, trial = _learn_live(blank, camera, hints, explorer, given, terminal)
    game = _keep(findings, hints, backend, terminal)
    doubts = [*findings.doubts, *(trial.problems if trial else ())]
    terminal.say(_checked(trial))
    if trial and trial.interrupted:
        raise KeyboardInterrupt
    if trial and trial.saw_no_end and trial.steps / game.profile.rate_hz > 2 * _longest_s(findings):
        doubts += ["In the check, no round ended."] * (not game.profile.turn_based)
    if request.port is not None:
        for doubt in doubts:
            terminal.warn(doubt)
        settings = given.model_copy(update={"device": backend.name, "actions": None})
        return edit_in_browser(settings, request.port, terminal, launch=not mode.yes)
    if left := [doubt for doubt in doubts if not prompter.agrees(f"{doubt} Keep it so?")]:
        web = command("calibrate", "--game", game.reference, "--device", backend.name, "--web")
        raise BallomaError(
            f"The profile is saved, but in doubt. {' '.join(left)} Correct it: {web}"
        )
    terminal.say(f"Next: {_train_command(findings, backend)}")


def _check(given: RunSettings, mode: Mode, cluster: str | None) -> None:
    flag = "--explore" if mode.explores else "--observe"
    if not given.game:
        raise InputError(f"{flag} needs --game NAME, the profile to make.")
    if cluster:
        raise InputError(f"{flag} is for one device of this computer. Leave out --cluster.")
    fix = f"Give --actions one of: {', '.join(CONTROLS)}."
    if mode.explores and not given.actions:
        raise InputError(f"--explore needs to know the kind of control. {fix}")
    if (kind := given.actions) and kind not in CONTROLS:
        raise InputError(f"'{kind}' is no kind of control{suggest(kind, CONTROLS)}. {fix}")
    if not recogniser.is_installed():
        raise InputError(f"{flag} needs the text recogniser. Run: pip install rapidocr onnxruntime")


def _learn_live(
    blank: Game,
    camera: Camera,
    hints: Hints,
    explorer: Explorer | None,
    given: RunSettings,
    terminal: Terminal,
) -> tuple[Findings, Trial]:
    """What the first try leaves open, such as a screen that nobody reached, gets more play."""
    findings, trial = None, Trial()
    try:
        for last in (False, True):
            terminal.say(f"Working the game out from {len(camera.capture.times):,} frames.")
            try:
                known = findings.tracks if findings and findings.screens.endings else ()
                findings = conclude(blank, Timeline(camera.capture), hints, known)
            except NothingFound:
                if last or not explorer:
                    raise
            if findings:
                if explorer and (grid := grid_for(camera.device, findings.game)):
                    game = findings.game.draft({"actions": {str(given.actions): grid}})
                    findings = replace(findings, game=game)
                kind, control = next(iter(findings.game.profile.actions.items()))
                capturing.require(control, camera)
                terminal.say("Checking the profile with three rounds of random play.")
                trial = try_out(camera.device, findings.game, given.care, given.seed)
                if last or (findings.screens.endings and not trial.lost):
                    break
            terminal.say("That has left something open. Playing on at random, to see more.")
            more = explorer or Explorer(camera, kind, given.seed, findings)
            capturing.explore(more, camera, given, terminal, further=True)
    except (BallomaError, KeyboardInterrupt) as error:  # the play that was seen is not to be lost
        if findings is None:
            raise
        trial.lost = f"play was broken off. {error}".strip()
        trial.interrupted = isinstance(error, KeyboardInterrupt)
    assert findings
    return findings, trial


def _keep(findings: Findings, hints: Hints, backend: Backend, terminal: Terminal) -> Game:
    game, timeline = findings.game.save(), findings.timeline
    areas = {name: timeline.image(index) for name, index in findings.examples.items()}
    write_picture(game.local / _PICTURE, draw_overview(game.profile, areas))
    terminal.say("\n".join(summary(findings)))
    terminal.say(f"Saved in {game.local.parent}. Check the picture {game.local / _PICTURE}.")
    shows = next(iter(game.profile.actions.values())).needs not in (Fingers, Tilt)
    if shows and any(stroke.start_s < hints.person_s for stroke in timeline.strokes):
        rounds, steps = keep_demonstrations(
            findings, hints.person_s, backend.name, game.demonstrations
        )
        terminal.say(f"Kept {steps:,} steps of {rounds} rounds as demonstrations.")
    return game


def _checked(trial: Trial | None) -> str:
    if trial is None:
        return "Stored frames cannot be played, so the profile has had no check."
    rounds = (
        outcome.replace(TIME_UP, "stopped") + (f" at {score:.12g}" if score is not None else "")
        for outcome, score in trial.rounds
    )
    read = f"; the score was read in {trial.read} of {trial.steps} steps"
    return f"Check: {', '.join(rounds) or 'no round'}{read}."


def _train_command(findings: Findings, backend: Backend) -> str:
    """Episodes get room for twice the longest round that was seen."""
    able, longest_s = backend.capabilities, _longest_s(findings)
    seconds = 600 if findings.game.profile.turn_based else max(45, 30 * math.ceil(longest_s / 15))
    device = ["--device", backend.name] * (able.live and not able.listed)
    return command("train", "--game", findings.game.reference, *device, "--seconds", seconds)


def _longest_s(findings: Findings) -> float:
    times = findings.timeline.times
    return max(times[b - 1] - times[a] for a, b in runs_of(findings.screens.playing))
