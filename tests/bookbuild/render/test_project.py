"""The project's own contents and API reference are complete."""

import importlib
import inspect
import re
import subprocess
from pathlib import Path

import pytest
import yaml

import mfcore
from bookbuild.render import sources

ROOT = Path(__file__).parents[3]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def pages_of(part):
    patterns = [f"{entry.get('file') or entry['glob']}.*" for entry in part["chapters"]]
    return [page_name(path) for pattern in patterns for path in sorted(ROOT.glob(pattern))]


def page_name(path):
    return path.relative_to(ROOT).with_suffix("").as_posix()


def test_contents_list_every_page_and_the_chapters_numbers_rise():
    toc = yaml.safe_load(read("_toc.yml"))
    files = [p for folder in ("chapters", "docs") for p in (ROOT / folder).glob("*.*")]
    pages = [p for p in files if p.suffix not in (".bib", ".toml")]
    listed = [name for part in toc["parts"] for name in pages_of(part)]
    assert {toc["root"], *listed} == {"CHANGELOG", *(page_name(p) for p in pages if p.is_file())}
    numbered = [name for part in toc["parts"] if "numbered" in part for name in pages_of(part)]
    assert [int(Path(name).name[:2]) for name in numbered] == [*range(1, len(numbered) + 1)]


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_the_archive_leaves_out_no_file_of_the_project():
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    listed = {path.as_posix() for path in sources.listing(ROOT)}
    assert {name for name in tracked if (ROOT / name).exists()} - listed == {".git_archival.txt"}


def test_api_reference_covers_the_library():
    documented = set(re.findall(r":: mfcore\.(\w+)\n", read("chapters/api.md")))
    assert documented == {*mfcore.__all__, "figures"}


def test_api_reference_describes_every_field_of_a_named_tuple():
    modules = re.findall(r"automodule:: ([\w.]+)", read("chapters/api.md"))
    tuples = {
        member
        for module in map(importlib.import_module, ["mfcore", *modules])
        for name, member in inspect.getmembers(module, inspect.isclass)
        if hasattr(member, "_fields") and name in getattr(module, "__all__", [name.lstrip("_")])
    }
    assert mfcore.Slope in tuples
    for member in tuples:
        names = " ".join(re.findall(r"^ +([\w, ]+):", member.__doc__, re.MULTILINE))
        assert set(member._fields) <= set(re.findall(r"\w+", names)), member
