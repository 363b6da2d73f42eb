include "stc.mzn";

predicate fzn_all_different_int(array[int] of var int: x) = stc_all_different(x);
