/* The twin of efsm/filter-lock.toml: each edge is one d_step, so the states are the same. */
#define N 4
#define ROUNDS 5
byte level[N], victim[N], inside, turn;

active [N] proctype Worker() {
    byte j, k;
idle:
    if
    :: d_step { j = 1 }; goto climb
    fi;
climb:
    if
    :: d_step { j < N; level[_pid] = j }; goto give_way
    :: d_step { j == N; inside++; turn = (turn + 1) % ROUNDS }; goto critical
    fi;
give_way:
    if
    :: d_step { victim[j - 1] = _pid; k = 0 }; goto scan
    fi;
scan:
    if
    :: d_step { k < N && (k == _pid || level[k] < j); k++ }; goto scan
    :: d_step { k == N || victim[j - 1] != _pid; j++ }; goto climb
    fi;
critical:
    if
    :: d_step { inside--; level[_pid] = 0 }; goto idle
    :: inside > 1 -> goto critical
    fi
}
