"""Copies a run into MongoDB.

It follows steps.csv from a thread, so a server that is away costs no memory and no step, and
catching up is only reading on. Ids are fixed by the rows, so nothing is stored twice. The driver's
own messages can quote the URI, so they are never shown.
"""

import csv
import hashlib
import itertools
import json
import os
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing
from typing import Any

from balloma_agent.common.terminal import Terminal
from balloma_agent.rollout.driver import Logger
from balloma_agent.runs.folder import RunFolder
from balloma_agent.runs.step_log import STEPS_FILE, TEXT_COLUMNS
from device_env.common.advice import command, needs
from device_env.common.csv_log import from_text
from device_env.common.errors import BallomaError, InputError

MONGO_VERSION = 1
_DATABASE = "balloma_agent"
_ROWS_AT_ONCE = 50  # few, since they hold the GIL against the steps
_EVERY_S, _LONGEST_PAUSE_S, _TIMEOUT_MS, _LAST_TRY_S = 1, 30, 3000, 60
_AUTHENTICATION_FAILED = 18


class _Newer(Exception):
    pass


class Mongo(Logger, AbstractContextManager["Mongo"]):
    def __init__(self, uri: str, run: RunFolder, terminal: Terminal) -> None:
        with needs("mongo", "--mongo"):
            import pymongo

        if uri == "env" and not (uri := os.environ.get("BALLOMA_MONGO_URI", "")):
            raise InputError("BALLOMA_MONGO_URI is not set. Set it to the URI, for --mongo env.")
        self._run, self._terminal, self._errors = run, terminal, pymongo.errors
        try:
            with warnings.catch_warnings(action="ignore"):
                self._client: Any = pymongo.MongoClient(
                    uri,
                    serverSelectionTimeoutMS=_TIMEOUT_MS,
                    connectTimeoutMS=_TIMEOUT_MS,
                    socketTimeoutMS=5 * _TIMEOUT_MS,
                )
            self._database = self._client.get_default_database(_DATABASE)
        except Exception:  # it raises several kinds for a bad URI
            raise InputError(
                "--mongo is not a MongoDB URI that can be used. Write it like "
                "mongodb://user:password@host:27017/database, with @, : and / in the password "
                "percent-encoded."
            ) from None
        try:
            self._client.admin.command("ping")
        except pymongo.errors.PyMongoError as error:
            if getattr(error, "code", None) == _AUTHENTICATION_FAILED:
                self._client.close()
                raise InputError(
                    "MongoDB refuses that user and password. Correct --mongo."
                ) from None
        self._closing, self._behind = threading.Event(), False
        self._thread: threading.Thread | None = None
        self._uploads: Iterator[bool] | None = None

    def start(self) -> None:
        self._thread = threading.Thread(target=self._keep_up, name="mongo", daemon=True)
        self._thread.start()

    def copy(self) -> None:
        """All that is there now."""
        if problem := self._catch_up():
            raise BallomaError(f"MongoDB {problem}. Check it and --mongo, and try again.")

    def __exit__(self, *_: object) -> None:
        """Not `close`: it may wait long for the database, which the device should not."""
        self._closing.set()
        if self._thread:
            self._thread.join(_LAST_TRY_S)
            if self._behind or self._thread.is_alive():
                self._terminal.warn(
                    "MongoDB lacks some of this run. Send the rest with: "
                    + command("export", self._run.path, "--mongo", "URI")
                )
        self._client.close()

    def _keep_up(self) -> None:
        last, pause_s = False, float(_EVERY_S)
        while not last:
            last = self._closing.wait(pause_s)
            problem = self._catch_up()
            pause_s = min(1.5 * pause_s, _LONGEST_PAUSE_S) if problem else _EVERY_S
            if bool(problem) != self._behind and not last:
                self._terminal.warn(
                    f"MongoDB {problem}. Training goes on." if problem else "MongoDB has caught up."
                )
            self._behind = bool(problem)

    def _catch_up(self) -> str | None:
        """What went wrong, if anything. The next call then starts from the top."""
        uploads, self._uploads = self._uploads or self._uploading(), None
        try:
            while next(uploads):
                time.sleep(0)  # lets a step in
        except _Newer as error:
            return f"has this run in format version {error}, which needs a newer balloma-agent"
        except (KeyError, TypeError, ValueError, csv.Error, InputError):
            return f"cannot take {self._run.path}, whose files have been saved in another form"
        except (self._errors.PyMongoError, OSError) as error:
            away = isinstance(error, self._errors.ConnectionFailure)
            return "does not answer" if away else f"refuses the run ({type(error).__name__})"
        self._uploads = uploads
        return None

    def _uploading(self) -> Iterator[bool]:
        """Yields True after each batch, and False whenever no row is left."""
        from pymongo import ReplaceOne

        self._client.admin.command("ping")
        with closing(self._rows()) as rows:
            while (first := next(rows)) is None:
                yield False
            name, settings = self._run.path.resolve().name, self._run.settings()
            digest = hashlib.sha256(f"{first['device']} {first['timestamp']}".encode()).hexdigest()
            run, db = digest[:16], self._database
            if (there := db.runs.find_one({"_id": run})) and there["version"] > MONGO_VERSION:
                raise _Newer(there["version"])
            about = {"name": name, "version": MONGO_VERSION}
            about["settings"] = settings.model_dump(mode="json")
            db.runs.replace_one({"_id": run}, about, upsert=True)
            db.steps.create_index([("run", 1), ("row", 1)])
            newest = db.steps.find_one({"run": run}, sort=[("row", -1)])
            stored, number, returns = newest["row"] if newest else 0, 0, dict[int, float]()
            steps: list[dict[str, Any]] = []
            episodes: list[Any] = []
            for row in itertools.chain([first], rows):
                if row:
                    number += 1
                    total = returns.pop(row["episode"], 0) + row["reward"]
                    if "outcome" not in row:
                        returns[row["episode"]] = total
                    if number > stored:
                        steps.append({"_id": f"{run}:{number}", "run": run, "row": number} | row)
                    if number > stored and "outcome" in row:
                        key = {"_id": f"{run}:{row['episode']}"}
                        episodes.append(ReplaceOne(key, _episode(run, row, total), upsert=True))
                if steps and (row is None or len(steps) >= _ROWS_AT_ONCE):
                    if episodes:  # first, since the newest step marks how far all has got
                        db.episodes.bulk_write(episodes)
                    db.steps.insert_many(steps)
                    steps, episodes = [], []
                yield row is not None

    def _rows(self) -> Any:
        """Each whole row as a document, and None whenever there is none yet."""
        with (self._run.path / STEPS_FILE).open("rb") as file:
            names: list[str] = []
            while True:
                if not (line := file.readline()).endswith(b"\n"):
                    file.seek(-len(line), 1)
                    yield None
                    continue
                cells = next(csv.reader([line.decode("utf-8-sig", "replace")]))
                if names and cells:
                    yield {n: _value(n, c) for n, c in zip(names, cells, strict=False) if c}
                names = names or cells


def _value(name: str, cell: str) -> Any:
    if name in TEXT_COLUMNS:
        return from_text(cell)
    try:
        return json.loads(cell.lower())
    except ValueError:
        return float(cell) if cell.lstrip("-") in ("inf", "nan") else cell


def _episode(run: str, last: dict[str, Any], total: float) -> dict[str, Any]:
    names = ("episode", "device", "outcome", "score", "elapsed_s", "timestamp")
    kept = {name: last[name] for name in (*names, "evaluation", "lesson") if name in last}
    return {"run": run, "steps": last["step"] + 1, "return": total} | kept
