MACHINE Library(READER, most)
CONSTRAINTS most : 1..2
SETS BOOK; ANSWER = {lent, queued}
DEFINITIONS held(r) == loans~[{r}]; SET_PREF_MAXINT == 2
CONSTANTS fee
PROPERTIES fee : BOOK --> NAT1 & max(ran(fee)) = 2
VARIABLES loans, waiting, till
INVARIANT loans : BOOK +-> READER & waiting : iseq(READER) & till : struct(sum : 0..4, open : BOOL) &
  !r.(r : READER => card(held(r)) <= most)
INITIALISATION loans, waiting := {}, [] || till := rec(sum : 0, open : TRUE)
OPERATIONS
  answer <-- borrow(r, b) = PRE r : READER & b : BOOK & card(held(r)) < most THEN
    SELECT b /: dom(loans) THEN loans(b) := r || answer := lent
    WHEN b : dom(loans) & r /: ran(waiting) THEN waiting := waiting <- r || answer := queued END
  END;
  give_back(r) = PRE r : ran(loans) THEN
    till'sum := SIGMA(b).(b : held(r) | fee(b)); loans := loans |>> {r}
  END;
  r <-- call = ANY x WHERE waiting /= [] & x = first(waiting) THEN r := x || waiting := tail(waiting) END
END
