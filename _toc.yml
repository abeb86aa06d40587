# `numbered: 1` numbers the chapters and not their sections, whose numbers would clash with the paper's.
# A chapter takes the number in its file's name, so list the chapters in the order of their files.
format: jb-book
root: chapters/index
parts:
  - caption: Start
    chapters:
      - file: chapters/00-tour
      - file: chapters/notation
      - file: chapters/gallery
  - caption: Attention and tails
    numbered: 1
    chapters:
      - file: chapters/01-attention
      - file: chapters/02-linear-growth
      - file: chapters/03-subgaussian
  - caption: Stability and sampling
    numbered: 1
    chapters:
      - file: chapters/04-holder
      - file: chapters/05-depth
      - file: chapters/06-empirical-tails
      - file: chapters/07-sampling-rates
  - caption: Cross-attention and approximation
    numbered: 1
    chapters:
      - file: chapters/08-cross-regularity
      - file: chapters/09-cross-sampling
      - file: chapters/10-approximation
  - caption: Beyond the theorems
    numbered: 1
    chapters:
      - glob: chapters/1[1-6]-*
  - caption: The tools, by hand
    numbered: 1
    chapters:
      - file: chapters/17-methods
  - caption: Learning
    numbered: 1
    chapters:
      - file: chapters/18-learning
  - caption: Manual
    chapters:
      - file: docs/rerunning
      - file: docs/citing
      - file: docs/teaching
      - file: docs/your-transformer
      - file: docs/measuring
      - file: docs/your-layers
      - file: docs/your-clouds
      - file: docs/your-operator
      - file: docs/your-model
      - file: docs/performance
      - file: docs/publishing
      - file: docs/contributing
      - file: CHANGELOG
  - caption: Reference
    chapters:
      - file: chapters/api
      - file: chapters/related
      - file: chapters/bibliography
