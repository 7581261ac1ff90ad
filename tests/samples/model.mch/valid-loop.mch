MACHINE Loop
VARIABLES n, links
INVARIANT n : 0..6 & links : 1..3 <-> 1..3
INITIALISATION n :: {0, 1} || links := id(1..2)
OPERATIONS
  sum(k) = PRE k : NAT THEN VAR i IN i := 0; n := 0;
    WHILE i < k DO i := i + 1; n := n + i INVARIANT i <= k VARIANT k - i END END END;
  link = CHOICE links := closure1(links \/ {1 |-> 2, 2 |-> 3}) OR links := (links ; %x.(x : 1..3 | 4 - x)) END;
  step = CASE n mod 2 OF EITHER 0 THEN n : (n : 0..6 & n > n$0) ELSE LET m BE m = n / 2 IN n := m END END END
END
