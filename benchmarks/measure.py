"""What a benchmark is, and how its time and memory are taken."""

import resource
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

Contender = Callable[[], ArrayLike]


@dataclass(frozen=True)
class Measurement:
    """The seconds that mfcore took for some work, and those of other tools for the same work."""

    work: str
    seconds: float
    peers: Mapping[str, float] = field(default_factory=dict)
    note: str = ""


class Case:
    """One row of the table. It is pickled, and measured in a process of its own."""

    #: Whether the process is confined to one core.
    one_core = True

    def measure(self, with_peers: bool) -> Measurement:
        """Do the work, and let the other tools do it too if `with_peers` is true."""
        raise NotImplementedError


def race(
    work: str, ours: Contender, peers: Mapping[str, Contender], rounds: int, tolerance: float
) -> Measurement:
    """Each contender's least CPU time over `rounds` turns. All must give the same answer."""
    contenders = {"mfcore": ours, **peers}
    seconds = dict.fromkeys(contenders, np.inf)
    answers = {}
    for _ in range(rounds):
        for name, run in contenders.items():
            start = time.process_time()
            answers[name] = np.asarray(run())
            seconds[name] = min(seconds[name], time.process_time() - start)

    allowed = tolerance * np.abs(answers["mfcore"]).max()
    for name in peers:
        difference = np.abs(answers[name] - answers["mfcore"]).max()
        if not difference <= allowed:
            raise RuntimeError(f"mfcore and {name} disagree by {difference:.1e}")
    our_seconds = seconds.pop("mfcore")
    return Measurement(work, our_seconds, seconds)


def cpu_seconds(run: Callable[[], object]) -> float:
    """The CPU time of one call."""
    start = time.process_time()
    run()
    return time.process_time() - start


def with_memory(work: str, run: Callable[[], object]) -> Measurement:
    """Run once, and note the peak resident memory of this whole process."""
    seconds = cpu_seconds(run)
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit
    return Measurement(work, seconds, note=f"{peak / 1e6:.0f} MB")
