/* The smart-card purse of purse.toml, as a B machine. */
MACHINE Purse

SETS
  MODE = {perso, use, locked, dead};
  PIN = {none, holder, bank};
  KIND = {credit, debit};
  STATUS = {ok, wrong_mode, wrong_parameters, incomplete, inconsistent, wrong_pin,
            blocked, not_authenticated, over_limit}

DEFINITIONS
  BYTE == -128..127;
  SHORT == -32768..32767;
  CODE == 0..9999

CONSTANTS HOLDER_TRIES, BANK_TRIES, SET_MAX_BALANCE, SET_MAX_DEBIT, SET_HOLDER_PIN, SET_BANK_PIN

PROPERTIES
  HOLDER_TRIES = 3 & BANK_TRIES = 4 &
  SET_MAX_BALANCE = 0 & SET_MAX_DEBIT = 1 & SET_HOLDER_PIN = 2 & SET_BANK_PIN = 3

VARIABLES
  mode, max_balance, max_debit, holder_pin, bank_pin, balance, transaction,
  authenticated, holder_tries, bank_tries

INVARIANT
  mode : MODE & authenticated : PIN &
  max_balance : -1..32767 & max_debit : -1..32767 &
  holder_pin : -1..9999 & bank_pin : -1..9999 &
  balance : -1..32767 & transaction : SHORT &
  holder_tries : 0..HOLDER_TRIES & bank_tries : 0..BANK_TRIES &
  max_balance /= 0 & max_debit /= 0 &
  (mode = perso => balance = -1 & authenticated = none & transaction = 0) &
  (mode /= perso =>
    balance : 0..max_balance & max_debit : 1..max_balance - 1 &
    holder_pin >= 0 & bank_pin >= 0 & holder_pin /= bank_pin &
    balance + transaction : 0..max_balance)

INITIALISATION
  mode, authenticated := perso, none ||
  max_balance, max_debit, holder_pin, bank_pin := -1, -1, -1, -1 ||
  balance, transaction := -1, 0 ||
  holder_tries, bank_tries := HOLDER_TRIES, BANK_TRIES

OPERATIONS
  status <-- put_data(p, data) =
    PRE p : BYTE & data : SHORT THEN
      IF mode /= perso THEN status := wrong_mode
      ELSIF p = SET_MAX_BALANCE & data > 0 THEN max_balance := data || status := ok
      ELSIF p = SET_MAX_DEBIT & data > 0 THEN max_debit := data || status := ok
      ELSIF p = SET_HOLDER_PIN & data : CODE THEN holder_pin := data || status := ok
      ELSIF p = SET_BANK_PIN & data : CODE THEN bank_pin := data || status := ok
      ELSE status := wrong_parameters
      END
    END;

  status <-- store_data =
    IF mode /= perso THEN status := wrong_mode
    ELSIF max_balance = -1 or max_debit = -1 or holder_pin = -1 or bank_pin = -1 THEN status := incomplete
    ELSIF max_balance > max_debit & holder_pin /= bank_pin THEN mode, balance := use, 0 || status := ok
    ELSE status := inconsistent
    END;

  status <-- verify_pin(pin, data) =
    PRE pin : PIN & data : SHORT THEN
      IF mode = use & pin = holder THEN
        IF data = holder_pin THEN authenticated, holder_tries := holder, HOLDER_TRIES || status := ok
        ELSE
          authenticated, holder_tries := none, holder_tries - 1 ||
          IF holder_tries = 1 THEN mode := locked || status := blocked ELSE status := wrong_pin END
        END
      ELSIF mode = locked & pin = bank THEN
        IF data = bank_pin THEN authenticated, bank_tries := bank, BANK_TRIES || status := ok
        ELSE
          authenticated, bank_tries := none, bank_tries - 1 ||
          IF bank_tries = 1 THEN mode := dead || status := blocked ELSE status := wrong_pin END
        END
      ELSE status := wrong_mode
      END
    END;

  status <-- begin_transaction(kind, data) =
    PRE kind : KIND & data : SHORT THEN
      IF mode /= use THEN status := wrong_mode
      ELSIF data <= 0 THEN status := wrong_parameters
      ELSIF kind = credit THEN
        IF authenticated /= holder THEN status := not_authenticated
        ELSIF balance + data > max_balance THEN status := over_limit
        ELSE transaction := data || status := ok
        END
      ELSIF data > max_debit or data > balance THEN status := over_limit
      ELSE transaction := -data || status := ok
      END
    END;

  status <-- commit_transaction =
    IF mode /= use or transaction = 0 THEN status := wrong_mode
    ELSE balance, transaction := balance + transaction, 0 || status := ok
    END;

  status <-- unblock(data) =
    PRE data : SHORT THEN
      IF mode /= locked THEN status := wrong_mode
      ELSIF authenticated /= bank THEN status := not_authenticated
      ELSIF data /: CODE or data = bank_pin THEN status := wrong_parameters
      ELSE holder_pin, holder_tries, authenticated, mode := data, HOLDER_TRIES, none, use || status := ok
      END
    END;

  amount <-- get_balance = amount := balance
END
