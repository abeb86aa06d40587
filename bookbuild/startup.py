"""Saves each of the build's own processes a few seconds. Import it before nbformat or Altair."""

import gc
import sys

# JupyterLab installs rfc3987_syntax, and jsonschema imports it whenever it is installed, with no
# setting to turn that off. The import compiles a grammar for about two seconds, in each of the
# dozens of processes of a build. Neither notebooks nor charts use the grammar, and jsonschema
# works without it, so we tell Python that it is absent, in the way that Python documents for this.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]

# Imports and Matplotlib make many objects and little garbage, so collect less often than usual.
gc.set_threshold(50_000)
