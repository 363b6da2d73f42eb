include "stc.mzn";

predicate fzn_cumulative_opt(
  array[int] of var opt int: s, array[int] of var int: d, array[int] of var int: r, var int: b
) = stc_cumulative([deopt(start) | start in s], d, r, [occurs(start) | start in s], b);
