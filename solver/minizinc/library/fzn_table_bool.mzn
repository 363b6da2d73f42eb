include "stc.mzn";

predicate fzn_table_bool(array[int] of var bool: x, array[int, int] of bool: t) =
  if length(x) = 0 then true else stc_table([bool2int(item) | item in x], [bool2int(cell) | cell in t]) endif;
