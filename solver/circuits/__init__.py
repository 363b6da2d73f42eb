"""Circuit diagnosis.

`tasks` is the entry. It numbers the circuit as a `problem`, asks `smallest`, `likeliest`, `marginals` or `distinguish`
for the answer, and has `verify` check it. Diagnoses come from one of two kinds of engine:

- A `simulator`: `hitting_sets` under scan, with conflicts from `tracing` and its `kernel`, or `sequential` without.
- Tables or a search backend, through `queries`, `encoding` and `search`.

The `scorer` then weighs the diagnoses, many at a time as `products`, and `scores` sums the weights by site.
"""
