"""What the rows of one run share."""

import os
import shutil
import statistics
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.profile import STANDARD, Profile
from bench.server import Server, serving
from tests.support.control_plane import ControlPlane


@dataclass(frozen=True)
class Lab:
    cluster: ControlPlane
    root: Path
    rounds: int
    profile: Profile = STANDARD
    timelines: Path | None = None

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        directory = Path(tempfile.mkdtemp(dir=self.root))
        try:
            yield directory
        finally:
            shutil.rmtree(directory)

    @contextmanager
    def server(self, profile: Profile) -> Iterator[Server]:
        with self.scratch() as directory, serving(profile, directory) as server:
            yield server

    def repeat(self, measure: Callable[[], float], each_round: int = 1) -> "Times":
        found = []
        for _ in range(self.rounds * each_round):
            os.sync()  # what an earlier round left unwritten is not this one's cost
            found.append(measure())
        return Times(found)


class Times(list[float]):
    @property
    def median(self) -> float:
        return statistics.median(self)

    def __str__(self) -> str:
        return f"{self.median:.2f} s" + (f" ({min(self):.2f}-{max(self):.2f})" if len(self) > 1 else "")
