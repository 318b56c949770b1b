"""From counts to costs: what translation costs each result, and would cost under each scheme."""
