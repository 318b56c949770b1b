"""What `sweep` and `reproduce` share: the options that say where their points are made."""

import argparse
import shutil

from tlbtrap.errors import TlbtrapError
from tlbtrap.experiments.scheduling.plan import Cluster
from tlbtrap.experiments.scheduling.scheduler import Needs, room_for


def add_arguments(parser: argparse.ArgumentParser, unit: str, metavar: str) -> None:
    """`unit` is the verb's word for a point, and names the option that makes a single one."""
    parser.add_argument("--cores", type=int, metavar="N", help="to use at once (default: all)")
    parser.add_argument("--memory", metavar="SIZE", help="likewise (default: what is available)")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--slurm", action="store_true", help=f"submit the {unit}s to Slurm, and wait")
    mode.add_argument(
        "--list", action="store_true", help=f"print the command of each {unit} that is not done"
    )
    mode.add_argument(f"--{unit}", metavar=metavar, help=f"make this one {unit}, unless it is done")


def place(args: argparse.Namespace, cluster: Cluster) -> Needs | Cluster:
    room = room_for(args.cores, args.memory)
    if args.slurm and not shutil.which("sbatch"):
        raise TlbtrapError("--slurm: sbatch not found; run this on a login node of the cluster")
    return cluster if args.slurm else room
