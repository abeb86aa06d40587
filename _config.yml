# `make book` and plain `jupyter-book build .` share these settings.
title: "Transformers on Sub-Gaussian Measures: A Computational Companion"
author: The mfcore developers
copyright: "2026"  # also the year in the figures' BibTeX entries

html:
  # Where the book is published. See docs/citing.md. BOOK_URL overrides it.
  baseurl: ""
  extra_footer: >-
    Text and figures: CC BY 4.0. Code: MIT. Independent of the authors of arXiv:2610.07717.

repository:
  url: ""  # the public repository, if any; BOOK_REPOSITORY overrides it
doi: ""  # the book's, if it has one

exclude_patterns: [".*", _build, build, dist, lab, tests, README.md]

# For plain Jupyter Book. bookbuild executes with papermill, and turns this off.
execute:
  execute_notebooks: force  # its cache would not notice a change to mfcore
  timeout: -1
  run_in_temp: true
  stderr_output: error

parse:
  myst_enable_extensions: [colon_fence, dollarmath]

bibtex_bibfiles: [chapters/references.bib]

latex:
  latex_engine: xelatex
  use_jupyterbook_latex: false
  latex_documents:
    targetname: book.tex

sphinx:
  recursive_update: true
  config:
    # The whole list, to leave out those of Jupyter Book's defaults that only add scripts.
    extensions:
      - myst_nb
      - jupyter_book
      - sphinx_book_theme
      - sphinx_comments  # unused, but Jupyter Book sets its options
      - sphinx_copybutton
      - sphinx_external_toc
      - sphinxcontrib.bibtex
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx.ext.viewcode
      - bookbuild.render.extension
    book_paper: cole2026stability  # "Theorem 3.4" means this work's, and is linked
    book_ledger: chapters/13-ledger  # has a row for each of its statements
    book_notation: chapters/notation  # search finds the symbols in its tables
    book_imports: import mfcore as mf  # so that `mf.w1` links to the API reference on any page
    language: en
    mathjax3_config:
      options: {menuOptions: {settings: {inTabOrder: false}}}
    include_patterns: ["chapters/*", "docs/*", CHANGELOG.md]
    myst_heading_anchors: 3
    nb_merge_streams: true
    nb_code_prompt_show: Show code
    nb_code_prompt_hide: Hide code
    numfig_format: {figure: "Figure %s"}
    bibtex_reference_style: book
    bibtex_default_style: book
    autodoc_member_order: bysource
    autodoc_typehints: none
    autodoc_mock_imports: [jax, optax, ot]
    napoleon_use_rtype: false
    napoleon_custom_sections: [[Attributes, params_style]]
    toc_object_entries: false
    html_copy_source: false
    html_show_sourcelink: false
    html_use_index: false
    html_domain_indices: false
    latex_domain_indices: false
    html_theme_options:
      navbar_persistent: []
      back_to_top_button: false  # it floats over the page, and would cover a live figure's controls
      use_download_button: false
      use_fullscreen_button: false
      logo: {text: Transformers on Sub-Gaussian Measures}
