"""`tlbtrap completion`: print a script that makes a shell complete our verbs and options."""

import argparse

from tlbtrap.commands import make_parser

HELP = "print the script that makes a shell complete tlbtrap's commands and options"
EXAMPLES = ("tlbtrap completion bash >~/.local/share/bash-completion/completions/tlbtrap",)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh"))


def main(args: argparse.Namespace) -> int:
    import shtab

    print(shtab.complete(make_parser(), args.shell))
    return 0
