"""Turn executed chapters into what readers see: the site, the PDF and the downloads.

`html` and `pdf` run Jupyter Book on a copy of the sources. The work is done by the Sphinx extension
in `bookbuild.render.extension`, which plain ``jupyter-book build .`` loads too. That module lists
the other parts of the extension. What runs in the reader's browser is in ``static/html``.
"""

from bookbuild.render.build import html, pdf
from bookbuild.render.tex import require_tex

__all__ = ["html", "pdf", "require_tex"]
