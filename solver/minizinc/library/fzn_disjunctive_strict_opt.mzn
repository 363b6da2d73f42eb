include "stc.mzn";

% A task that takes no time may not lie inside another.
predicate fzn_disjunctive_strict_opt(array[int] of var opt int: s, array[int] of var int: d) =
  forall(duration in d)(duration >= 0) /\
  stc_no_overlap([deopt(start) | start in s], d, [occurs(start) | start in s]) /\
  forall(i, j in index_set(s) where i < j /\ (lb(d[i]) <= 0 \/ lb(d[j]) <= 0))(
    absent(s[i]) \/ absent(s[j]) \/ deopt(s[i]) + d[i] <= deopt(s[j]) \/ deopt(s[j]) + d[j] <= deopt(s[i])
  );
