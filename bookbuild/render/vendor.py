"""Pinned scripts from npm, of which the repository holds no copy.

The site carries MathJax and MiniSearch, so that it typesets and searches with no network. axe-core
is only for checking the pages.
"""

import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from sphinx.util import logging

from bookbuild.files import sha256

logger = logging.getLogger(__name__)

_OPTIONS = ["--ignore-scripts", "--no-audit", "--silent", "--fetch-retries=0", "--prefer-offline"]
_PATIENCE = 60  # seconds for npm, which otherwise waits long for a network that is not there
_CDN = "https://cdn.jsdelivr.net/npm"


@dataclass(frozen=True)
class Script:
    """One file of one version of an npm package."""

    package: str
    version: str
    member: str
    sha256: str
    licence: str = "LICENSE"  # the name of that file in the package


MATHJAX = Script(
    "mathjax",
    "3.2.2",
    "es5/tex-svg-full.js",
    "a4354ff94fd868aea0cc6eaaa79a57fda0588646fc46ee3700a349ee0a11cbe6",
)
MINISEARCH = Script(
    "minisearch",
    "7.2.0",
    "dist/umd/index.js",
    "03c27931eb603af1d3358579e9885eafdb6a2f5fa9929557b3e77d7e99d06d03",
    licence="LICENSE.txt",
)
AXE = Script(
    "axe-core",
    "4.14.1",
    "axe.min.js",
    "29348999450cdf2849a8e70b7912fc2da85a849da39c0d0d5394f51d4a9ed95c",
)


class Unavailable(RuntimeError):
    """A script could not be fetched. The message says why."""


def add_to_site(script: Script, cache: Path, static: Path) -> str:
    """Copy the script into the site's ``static`` folder, and return its address from there.

    If it cannot be fetched, the address is that of the same file on the network.
    """
    try:
        file = fetch(script, cache)
    except Unavailable as reason:
        logger.info(f"The pages will load {script.package} from the network, because {reason}.")
        return f"{_CDN}/{script.package}@{script.version}/{script.member}"
    shutil.copytree(file.parent, static / script.package, dirs_exist_ok=True)
    return f"{script.package}/{file.name}"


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
            subprocess.run(command, check=True, capture_output=True, timeout=_PATIENCE)
            if sha256(package / script.member) != script.sha256:
                raise Unavailable(f"{file.name} from npm has the wrong checksum")
            (package / script.licence).replace(file.with_name("LICENSE"))
            return (package / script.member).replace(file)
        except (subprocess.SubprocessError, OSError) as error:
            raise Unavailable(f"`npm install {release}` failed") from error
