predicate fzn_inverse(array[int] of var int: f, array[int] of var int: invf) =
  length(f) = length(invf) /\
  forall(item in f)(item in index_set(invf)) /\ forall(item in invf)(item in index_set(f)) /\
  forall(i in index_set(f), j in index_set(invf))(f[i] = j <-> invf[j] = i);
