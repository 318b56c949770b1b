"""`make kernel-tree` and `make export-patches`."""

import argparse
import sys

from tlbtrap import cli, ui
from tlbtrap.build import git_tree


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("kernel-tree", "export-patches"))
    if parser.parse_args().action == "kernel-tree":
        tree = git_tree.make_tree()
        ui.say("Edit the hooks as commits in this tree, then run `make export-patches`:")
        print(tree)
    else:
        print(*git_tree.export_patches(), sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(cli.exit_status(main))
