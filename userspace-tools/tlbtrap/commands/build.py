"""`tlbtrap build`: build the kernel, the module and the tools, or Debian packages."""

import argparse
import platform
from pathlib import Path

from tlbtrap.build import build_kernel, build_tools
from tlbtrap.build.packages import build_packages
from tlbtrap.errors import TlbtrapError

HELP = "fetch and patch Linux; build the kernel, the module and the tools"
EXAMPLES = ("tlbtrap build --debug", "tlbtrap build --deb dist")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument(
        "--debug", action="store_true", help="build the kernel with lockdep and memory checks"
    )
    kind.add_argument("--tools", action="store_true", help="build only the tools")
    kind.add_argument(
        "--deb", type=Path, metavar="DIR", help="make Debian packages for a real machine instead"
    )
    parser.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        help="for --deb, that machine's kernel configuration (default: this one's, from /boot)",
    )


def main(args: argparse.Namespace) -> int:
    if args.deb:
        config = args.config or Path(f"/boot/config-{platform.release()}")
        print(*build_packages(config, args.deb), sep="\n")
        return 0
    if args.config:
        raise TlbtrapError("--config needs --deb", status=2)
    tools = build_tools(retry=True)
    if not args.tools:
        kernel = build_kernel(debug=args.debug)
        print(f"kernel  {kernel.image}")
        print(f"module  {kernel.module}")
    print(f"tools   {tools}")
    return 0
