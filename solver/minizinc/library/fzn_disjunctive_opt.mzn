include "stc.mzn";

predicate fzn_disjunctive_opt(array[int] of var opt int: s, array[int] of var int: d) =
  forall(duration in d)(duration >= 0) /\
  stc_no_overlap([deopt(start) | start in s], d, [occurs(start) | start in s]);
