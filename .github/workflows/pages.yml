name: Publish the book

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages
  cancel-in-progress: false

jobs:
  build:
    runs-on: ubuntu-24.04  # comes with npm, for MathJax, and with Chrome, for the page check
    timeout-minutes: 90
    permissions:
      contents: read
      pages: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      - name: Install TeX
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends texlive-xetex texlive-latex-extra \
            texlive-fonts-recommended fonts-freefont-otf latexmk texlive-bibtex-extra biber \
            poppler-utils
      - name: Keep the models of chapters 12 and 15 between runs
        uses: actions/cache@v5
        with:
          path: ~/.cache/huggingface/hub
          key: models-${{ hashFiles('chapters/1[25]-*.ipynb', 'mfstudies/pretrained/**.py') }}
          restore-keys: models-
      - name: Lint
        run: make lint
      - name: Test
        run: make test test-slow
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}  # optional; empty if the secret is not set
      - name: Find the site's address and the repository
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          address=$(gh api "repos/$GITHUB_REPOSITORY/pages" --jq .html_url)
          echo "BOOK_URL=$address" >> "$GITHUB_ENV"
          echo "BOOK_REPOSITORY=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" >> "$GITHUB_ENV"
      - name: Run the chapters and typeset the PDF
        run: make pdf
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
      - name: Render the pages
        run: make book
      - name: Compare the figures' data with the published values
        run: .venv/bin/python -m bookbuild verify --reuse
      - name: Check every page in a browser
        run: .venv/bin/python -m bookbuild.render.check _build/html
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  deploy:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
