"""Print the table of docs/performance.md."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from . import isolation, table
from .groups import DEFAULT, GROUPS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "groups",
        nargs="*",
        default=DEFAULT,
        metavar="GROUP",
        help=f"any of {', '.join(GROUPS)} (default: {' '.join(DEFAULT)})",
    )
    parser.add_argument(
        "--against",
        metavar="COMMIT",
        help="also time each row with the code of this commit",
    )
    arguments = parser.parse_args()
    for name in arguments.groups:
        if name not in GROUPS:
            parser.error(f"there is no group {name!r}; the groups are {', '.join(GROUPS)}")
    if arguments.against and "live" in arguments.groups:
        parser.error("the group live reads the book that you built, so it cannot take --against")

    with tempfile.TemporaryDirectory() as folder:
        other_tree = Path(folder)
        if arguments.against:
            try:
                isolation.export(arguments.against, other_tree)
            except subprocess.CalledProcessError:
                parser.error(f"git cannot export the commit {arguments.against!r}")

        print(table.machine(), end="\n\n")
        print(table.header(arguments.against), flush=True)
        for name in arguments.groups:
            for case in GROUPS[name]:
                ours = isolation.measure(case, isolation.CHECKOUT, with_peers=True)
                cells = table.cells(ours)
                if arguments.against:
                    other = isolation.measure(case, other_tree, with_peers=False)
                    cells += table.comparison(ours, other)
                print(table.row(cells), flush=True)


if __name__ == "__main__":
    main()
