"""A chapter and its figures are numbered by its file's name, wherever the contents put it."""

import re

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment


def setup(app: Sphinx) -> None:
    app.connect("env-get-updated", _renumber, priority=900)  # after Sphinx has counted


def _renumber(app: Sphinx, env: BuildEnvironment) -> list[str]:
    for page in env.toc_secnumbers:
        chapter = re.match(r"chapters/(\d+)-", page)
        if chapter:
            _give_number(env, page, int(chapter[1]))
    return []  # no more pages to write, since every page is written anyway


def _give_number(env: BuildEnvironment, page: str, number: int) -> None:
    env.toc_secnumbers[page][""] = (number,)  # the empty anchor is the page's own title
    env.titles[page]["secnumber"] = [number]
    entry_in_contents = env.tocs[page].next_node(nodes.reference)
    entry_in_contents["secnumber"] = [number]
    for numbers in env.toc_fignumbers.get(page, {}).values():
        for id, (_, *within_chapter) in numbers.items():
            numbers[id] = (number, *within_chapter)
