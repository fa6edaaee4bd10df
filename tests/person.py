"""Scripts that stand in for a person at a virtual phone. They may look at the game's true state."""

import math
import random
import threading
import time
from contextlib import contextmanager

from device_env.simulator.game.script import wanted_push


class Person:
    """Places are in shares of the screen. Its touches pass through the phone's touchscreen."""

    def __init__(self, phone, seed=0):
        self.phone, self.rng, self.done = phone, random.Random(seed), threading.Event()

    def stroke(self, start, end=None, seconds=0.08):
        """A finger never lands twice on the same pixel."""
        off = [self.rng.gauss(0, 0.008) for _ in range(2)]
        moves = round(seconds * 50) if end else 1

        def at(share):
            parts = zip(start, end or start, off, self.phone.size, strict=True)
            return tuple((a + share * (b - a) + by) * side for a, b, by, side in parts)

        self.phone.touch_screen("down", at(0))
        for move in range(moves):
            time.sleep(seconds / moves)
            self.phone.touch_screen("move", at((move + 1) / moves))
        self.phone.touch_screen("up", at(1))

    def pause(self, shortest_s, longest_s):
        self.done.wait(self.rng.uniform(shortest_s, longest_s))

    @contextmanager
    def playing(self, turn, *given):
        """Calls `turn` with itself again and again, until `done` is set or the block is left."""

        def play():
            self.pause(1.5, 1.5)
            while not self.done.is_set():
                turn(self, *given)

        (thread := threading.Thread(target=play, daemon=True)).start()
        try:
            yield self
        finally:
            self.done.set()
            thread.join()


def practice_turn(person, rounds):
    """Steers as the demonstration script does, but every other round soon heads for the lava."""
    game, (width, height) = person.phone.app, person.phone.size
    person.phone.catch_up()
    if game.screen != "playing":
        person.pause(1, 1.6)
        rounds.append(game.screen)
        person.stroke((0.5 - 0.25 * height / width, 0.72))
        person.pause(0.5, 0.7)
    elif push := (1, 0) if len(rounds) % 2 and game.world.gathered > 1 else wanted_push(game.world):
        right, down = (0.15 * way / math.hypot(*push) for way in push)
        person.stroke((0.85, 0.5), (0.85 + right * height / width, 0.5 + down), 0.1)
    person.pause(0.08, 0.12)


def page_turn(person, is_playing, longest_press_s):
    """Presses at random, and now and then lets the title come up after a round."""
    if is_playing():
        person.stroke((0.5, 0.6), seconds=person.rng.uniform(0.05, longest_press_s))
        person.pause(0.1, 0.7)
    else:
        person.pause(*person.rng.choice([(0.9, 1.5), (0.9, 1.5), (3, 4)]))
        person.stroke((0.5, 0.6))
        person.pause(0.3, 0.4)
