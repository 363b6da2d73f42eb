% The global constraints that the solver keeps whole.
predicate stc_all_different(array[int] of var int: x);
predicate stc_table(array[int] of var int: x, array[int] of int: rows);
predicate stc_table_reif(array[int] of var int: x, array[int] of int: rows, var bool: holds);
predicate stc_circuit(array[int] of var int: next, int: first);
predicate stc_no_overlap(array[int] of var int: start, array[int] of var int: duration, array[int] of var bool: present);
predicate stc_cumulative(
  array[int] of var int: start,
  array[int] of var int: duration,
  array[int] of var int: demand,
  array[int] of var bool: present,
  var int: capacity
);
