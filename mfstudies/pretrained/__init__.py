"""Trained attention layers in the paper's form, without PyTorch.

``import mfcore`` does not load this package. Models and the built-in corpus need the ``hub``
extra. Nothing here unpickles a file or runs code that comes with a model.

>>> encoder = load_encoder("sentence-transformers/all-MiniLM-L6-v2")
>>> ids = encoder.passages(corpus()[:5000], 256)
>>> tokens, heads = next(encoder.layers(ids[:2]))
>>> heads.paper_form().A.shape  # an mfcore.Attention that acts on lift(tokens[0])
(12, 385, 385)
"""

# Where things are:
#   finding a model    loading, hub, layout
#   reading its files  config, known, checkpoint, encoder_families, decoder_families, tokenizer*
#   running it         encoder, decoder, heads, attention, layers, activations, rotary
#   a reader's text    text, repeats, corpora, passages
#   a reader's arrays  own_layer, token_arrays, token_checks, head_arrays, numpy_files
#   the experiments    contexts (chapter 12), sinks (chapter 15), sources (both)

from .attention import attend
from .corpora import corpus
from .decoder import Decoder, Trace
from .encoder import Encoder
from .head_arrays import read_heads
from .heads import Heads, lift
from .hub import DownloadError
from .loading import load_decoder, load_encoder
from .own_layer import read_arrays
from .repeats import drop_repeats
from .text import read_text
from .token_arrays import read_sequences, read_tokens

__all__ = [
    "Decoder",
    "DownloadError",
    "Encoder",
    "Heads",
    "Trace",
    "attend",
    "corpus",
    "drop_repeats",
    "lift",
    "load_decoder",
    "load_encoder",
    "read_arrays",
    "read_heads",
    "read_sequences",
    "read_text",
    "read_tokens",
]
