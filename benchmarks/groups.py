"""The rows of the table, in the groups that the command line names."""

from .attention import Attention, AttentionMemory, CausalAttention, MeanHead
from .book import ColdBook
from .learning import Flights, LargeClouds
from .live import Redraw
from .measure import Case
from .sampling import OneLayer, PreNormBlocks, TwoLayers, WideContext
from .transport import Transport, TransportMemory

GROUPS: dict[str, list[Case]] = {
    # Three tiny cases, which show that the benchmarks still run.
    "smoke": [
        Transport(128, 128, dim=3, pairs=1),
        CausalAttention(256, dim=3),
        OneLayer(sizes=(16, 32), replicates=2),
    ],
    "w1": [
        Transport(512, 512, dim=3, pairs=8),
        Transport(2048, 2048, dim=3, pairs=2),
        Transport(4096, 4096, dim=3, pairs=1),
        Transport(4096, 4096, dim=8, pairs=1),
        Transport(1024, 8192, dim=3, pairs=1, weighted=True),
    ],
    "attention": [
        Attention(8192, dim=3),
        Attention(8192, dim=8),
        Attention(8192, dim=64),
        Attention(2048, dim=3),
        CausalAttention(8192, dim=8),
        MeanHead(4096, dim=8),
    ],
    "sampling": [
        OneLayer(sizes=(512, 2048, 8192), replicates=3),
        TwoLayers(),
    ],
    "large": [
        Transport(8192, 8192, dim=3, pairs=1),
        Transport(8192, 8192, dim=8, pairs=1),
        TransportMemory(32768, dim=3),
        AttentionMemory(100_000, dim=8),
        PreNormBlocks(dim=16),
    ],
    "context": [WideContext(dim=256)],
    "learning": [Flights(seed=0), Flights(seed=1), Flights(seed=2), LargeClouds(40, 10_000, dim=3)],
    "live": [Redraw()],
    "book": [ColdBook("full")],
    "book-quick": [ColdBook("quick")],
}

DEFAULT = ["w1", "attention", "sampling"]
