"""Runs the chapters, and builds the book from their results. It knows no mathematics.

Notebooks import `chapter`, `prose` and `text`. `notebook` is the rest of what runs in their
kernels. Outside them, `cli` and `build` direct `run`, `render` and `verify`.

Four words recur. A chapter's `Spec` is its notebook as it is written. Its `Settings` are the values
of its parameters in one run. A `Record` is what that run made, and the `Store` is the folder that
keeps the records. A record is *current* if nothing that its run depended on has changed since.
"""
