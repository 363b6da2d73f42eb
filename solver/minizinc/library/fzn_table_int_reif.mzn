include "stc.mzn";

predicate fzn_table_int_reif(array[int] of var int: x, array[int, int] of int: t, var bool: b) =
  if length(x) = 0 then b else stc_table_reif(x, array1d(t), b) endif;
