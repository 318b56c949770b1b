"""Converts the patch series: to a git tree of Linux, back to patch files, or to one mailbox.

Each action is also a make target of the same name.
"""

import argparse
import sys

from tlbtrap import cli
from tlbtrap.build import git_tree, patching, plain_patches, series, source
from tlbtrap.terminal import ui


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("kernel-tree", "export-patches", "plain-patches"))
    action = parser.parse_args().action
    if action == "plain-patches":
        ours = series.read_series()
        if linux := source.local_source():
            ours = ours._replace(patches=patching.fit_to_source(ours, linux)[0].patches)
        sys.stdout.buffer.write(plain_patches.mailbox(ours))
    elif action == "kernel-tree":
        tree = git_tree.make_tree()
        ui.say("Edit the hooks as commits in this tree, then run `make export-patches`:")
        print(tree)
    else:
        print(*git_tree.export_patches(), sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(cli.exit_status(main))
