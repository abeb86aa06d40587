"""Measurements as a Markdown table."""

import os
import platform
import re
from importlib import metadata
from pathlib import Path

from .measure import Measurement

PACKAGES = ("NumPy", "SciPy", "POT", "JAX", "torch")


def machine() -> str:
    """The processor, and the versions of what is measured."""
    versions = [f"Python {platform.python_version()}"]
    for name in PACKAGES:
        try:
            versions.append(f"{name} {metadata.version(name)}")
        except metadata.PackageNotFoundError:
            versions.append(f"no {name}")
    system = f"{platform.system()} {platform.machine()}"
    return f"{_processor()}, {os.cpu_count()} cores, {system}; {', '.join(versions)}."


def header(commit: str | None) -> str:
    """The first two lines of the table. Another commit adds two columns."""
    names = ["Work", "mfcore", "Peers", "Ratio to the fastest peer"]
    if commit:
        names += [f"At {commit}", f"Ratio to {commit}"]
    return row(names) + "\n" + "|---" * len(names) + "|"


def cells(ours: Measurement) -> list[str]:
    """The four cells that every row has."""
    if not ours.peers:
        return [ours.work, _time_and_note(ours), "", ""]
    peers = ", ".join(f"{name} {_time(seconds)}" for name, seconds in ours.peers.items())
    ratio = ours.seconds / min(ours.peers.values())
    ratio_text = f"{ratio:.1f}" if ratio >= 1 else f"{ratio:#.2g}"
    return [ours.work, _time_and_note(ours), peers, ratio_text]


def comparison(ours: Measurement, other: Measurement) -> list[str]:
    """The two cells for another commit."""
    return [_time_and_note(other), f"{ours.seconds / other.seconds:.2f}"]


def row(texts: list[str]) -> str:
    """One line of the table."""
    return "| " + " | ".join(texts) + " |"


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    description = cpuinfo.read_text() if cpuinfo.exists() else ""
    model = re.search(r"model name\s*: (.*)", description)
    return model[1] if model else platform.processor()


def _time(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds >= 100 else f"{seconds:.3g} s"


def _time_and_note(measurement: Measurement) -> str:
    time = _time(measurement.seconds)
    return f"{time} ({measurement.note})" if measurement.note else time
