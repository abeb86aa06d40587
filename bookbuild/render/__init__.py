"""Turn executed chapters into what readers see: the site, the PDF and the downloads.

`html` and `pdf` run Jupyter Book on a copy of the sources. The work is done by the Sphinx extension
in `bookbuild.render.extension`, which plain ``jupyter-book build .`` loads too.

- `chapters` hands each chapter's run to `page`, which makes its page, and to `download`, which
  makes the notebook that the page offers. `runs` keeps the runs for all other parts.
- `directives`, `gallery` and `offers` define the directives, with `cards` and `tools` as helpers.
- `boxes`, `statements`, `links`, `api`, `numbering` and `references` work on the pages' text.
- `catalogue`, `bibtex`, `sources`, `search` and `vendor` make the site's other files.
- `latex`, `latex_tables` and `tex` make the PDF.
- `check` is a command of its own, which inspects a finished site with ``static/inspect*.js``.

What runs in the reader's browser is in ``static/html``.
"""

from bookbuild.render.build import html, pdf
from bookbuild.render.tex import require_tex

__all__ = ["html", "pdf", "require_tex"]
