"""Runs the chapters, and builds the book from their results. It knows no mathematics.

Notebooks import `chapter`, `prose` and `text`. `notebook` is the rest of what runs in their
kernels. Outside them, `cli` and `build` direct `run`, `render` and `verify`.
"""
