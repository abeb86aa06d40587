"""Pinned scripts from npm: MathJax, so that the book typesets offline, and axe-core to check it."""

import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from bookbuild.files import sha256

_OPTIONS = ["--ignore-scripts", "--no-audit", "--silent", "--fetch-retries=0", "--prefer-offline"]


@dataclass(frozen=True)
class Script:
    """One file of one version of an npm package."""

    package: str
    version: str
    member: str
    sha256: str


MATHJAX = Script(
    "mathjax",
    "3.2.2",
    "es5/tex-svg-full.js",
    "a4354ff94fd868aea0cc6eaaa79a57fda0588646fc46ee3700a349ee0a11cbe6",
)
AXE = Script(
    "axe-core",
    "4.14.1",
    "axe.min.js",
    "29348999450cdf2849a8e70b7912fc2da85a849da39c0d0d5394f51d4a9ed95c",
)


class Unavailable(RuntimeError):
    """A script could not be fetched. The message says why."""


def fetch(script: Script, cache: Path) -> Path:
    """Return the script, beside its licence in a folder under `cache`, asking npm if need be."""
    file = cache / script.package / PurePosixPath(script.member).name
    if file.is_file() and sha256(file) == script.sha256:
        return file
    npm = shutil.which("npm")
    if npm is None:
        raise Unavailable("npm is not installed")
    file.parent.mkdir(parents=True, exist_ok=True)
    release = f"{script.package}@{script.version}"
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        package = Path(scratch, "node_modules", script.package)
        command = [npm, "install", release, "--prefix", scratch, *_OPTIONS]
        try:
            subprocess.run(command, check=True, capture_output=True, timeout=60)
            if sha256(package / script.member) != script.sha256:
                raise Unavailable(f"{file.name} from npm has the wrong checksum")
            (package / "LICENSE").replace(file.with_name("LICENSE"))
            return (package / script.member).replace(file)
        except (subprocess.SubprocessError, OSError) as error:
            raise Unavailable(f"`npm install {release}` failed") from error
