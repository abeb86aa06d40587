"""Three ways to compute the same softmax sums; `mfcore.softmax` chooses between them.

Each takes queries (m, d), a block of keys (n, d) and their values (n, k), and returns
`shift` (m, 1) and `exp(queries @ keys.T - shift) @ values` (m, k). The shift keeps the
exponentials in range. It works on a tile of a few queries at a time, whose scores stay in cache.
"""

#: Keys in a block.
KEYS = 1024
#: Scores in a tile of the two NumPy kernels.
TILE_ENTRIES = 2**16
#: Scores no larger than this, in either direction, need no shift. Doing without saves a pass.
MAX_UNSHIFTED = 200
#: Adding this rounds a float to an integer, which can then be read from the low bits of the sum.
ROUNDER = 1.5 * 2.0**52
