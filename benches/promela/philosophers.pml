/* The twin of efsm/philosophers.toml: each edge is one d_step, so the states are the same. */
#define N 14
bool taken[N];

active [N] proctype Philosopher() {
thinking:
    if
    :: d_step { !taken[_pid]; taken[_pid] = true }; goto hungry
    fi;
hungry:
    if
    :: d_step { !taken[(_pid + 1) % N]; taken[(_pid + 1) % N] = true }; goto eating
    fi;
eating:
    if
    :: d_step { taken[_pid] = false }; goto leaving
    :: !taken[_pid] -> goto thinking
    fi;
leaving:
    if
    :: d_step { taken[(_pid + 1) % N] = false }; goto thinking
    fi
}
