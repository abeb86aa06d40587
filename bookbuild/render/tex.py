"""Typeset the LaTeX that Sphinx wrote, and say what is missing or came out badly."""

import re
import shutil
import sys
from pathlib import Path

from bookbuild.errors import BookError
from bookbuild.render.programs import run

_PROGRAMS = ["xelatex", "latexmk", "kpsewhich"]
_FILES = ["tcolorbox.sty", "adjustbox.sty", "tabulary.sty", "pzdr.tfm", "FreeSerif.otf"]
_ADVICE = (
    "On Debian or Ubuntu: apt-get install texlive-xetex texlive-latex-extra "
    "texlive-fonts-recommended fonts-freefont-otf latexmk\n"
    "Elsewhere, install a full TeX Live or MacTeX. The HTML book needs none of this."
)
_LATEXMK = ["latexmk", "-norc", "-xelatex", "-interaction=nonstopmode", "-halt-on-error"]
_ERROR = re.compile(r"^! .*(\n.*){0,8}", re.MULTILINE)  # with the lines that say where it is
_VISIBLE_EXCESS = 20  # points by which a line is too wide; less is hardly noticed in the margin


def require_tex() -> None:
    """Raise `BookError`, saying what to install, unless the PDF can be typeset here."""
    missing = [name for name in _PROGRAMS if shutil.which(name) is None]
    if not missing:
        missing = [name for name in _FILES if not _is_installed(name)]
    if missing:
        raise BookError(f"The PDF needs TeX, and lacks {', '.join(missing)}.\n{_ADVICE}")


def typeset(source: Path) -> Path:
    """Make the PDF of a ``.tex`` file beside it, with a warning for each flaw."""
    result = run([*_LATEXMK, source.name], source.parent)
    log_file = source.with_suffix(".log")
    log = log_file.read_text("utf-8", "replace") if log_file.exists() else ""
    if result.returncode:
        error = _ERROR.search(log)
        cause = error[0] if error else result.stdout[-2000:]
        raise BookError(f"LaTeX failed:\n{cause}")
    for flaw in _flaws(log):
        print(f"warning: {flaw}", file=sys.stderr)
    return source.with_suffix(".pdf")


def _is_installed(name: str) -> bool:
    if run(["kpsewhich", name]).returncode == 0:
        return True
    # Debian keeps OpenType fonts outside the TeX tree.
    if shutil.which("fc-list") is None:
        return False
    return name in run(["fc-list", ":", "file"]).stdout


def _flaws(log: str) -> list[str]:
    """What LaTeX typeset badly without stopping."""
    flaws = []
    absent = re.findall(r"Missing character: There is no (.+?) in font", log)
    for character in sorted(set(absent)):
        flaws.append(f"the PDF's fonts lack the character {character}")
    for excess, text in re.findall(r"Overfull \\hbox \((\d+)\.\d+pt too wide\).*\n(.*)", log):
        if int(excess) >= _VISIBLE_EXCESS:
            flaws.append(f"a line of the PDF is {excess} pt too wide: {text}")
    unwrapped = log.replace("\n", "")  # LaTeX breaks the lines of its log anywhere
    lost = re.findall(r"[Rr]eference `([^']+)' on page \S+ undefined", unwrapped)
    for label in sorted(set(lost)):
        flaws.append(f"a link in the PDF leads nowhere: {label}")
    return flaws
