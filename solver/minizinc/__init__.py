"""The solver as MiniZinc runs it: the `solve-fzn` command, its configuration, and its library of constraints."""
