"""One module per verb, each with `HELP`, `add_arguments(parser)` and `main(args) -> int`."""
