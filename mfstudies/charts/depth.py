"""Chapter 5's sketch of the relay."""

from matplotlib.axes import Axes

from mfcore import figures
from mfcore.figures import BLUE, ORANGE

_ATOMS = 3  # besides the key


def draw_relay(ax: Axes) -> None:
    """A chain of atoms, each of which attends to the one before it, in a layer of its own."""
    ax.plot(0, 0, "o", color=ORANGE, markersize=6)
    ax.text(0, -0.75, "key", ha="center")
    for j in range(1, _ATOMS + 1):
        ax.plot(j, 0, "o", color=BLUE, markersize=6 + 4 * j)
        ax.text(j, -0.75, f"atom {j}", ha="center")
        figures.arrow(ax, (j, 0), (j - 1, 0), bend=0.22, shrinkA=12, shrinkB=10)
        ax.text(j - 0.5, 0.62, f"attends in layer {j}", ha="center", fontsize=10.5)

    directions = "rarer and further out  ←       →  commoner and further in"
    ax.text(_ATOMS / 2, -1.3, directions, ha="center")
    ax.set(xlim=(-0.3, _ATOMS + 0.3), ylim=(-1.4, 1), xticks=[], yticks=[])
    ax.set(frame_on=False, gid="decoration")
