/* The twin of efsm/sliding-window.toml: each edge is one d_step, so the states are the same. */
#define WINDOW 4
#define SEQ 5
#define CAP 5
#define ACKED ((acks[0] - base + SEQ) % SEQ + 1)
#define SHIFT(queue) queue[0] = queue[1]; queue[1] = queue[2]; queue[2] = queue[3]; queue[3] = queue[4]; queue[4] = 0
byte frames[CAP], frame_count, acks[CAP], ack_count, payload;
short in_flight;

active proctype Sender() {
    byte base, sent, fresh;
    do
    :: d_step {
        sent < WINDOW && frame_count < CAP;
        frames[frame_count] = (base + sent) % SEQ; frame_count++; sent++;
        in_flight = in_flight + (sent > fresh); fresh = (sent > fresh -> sent : fresh)
    }
    :: d_step { sent > 0; sent = 0 }
    :: d_step {
        ack_count > 0 && ACKED <= fresh;
        sent = (sent > ACKED -> sent - ACKED : 0); fresh = fresh - ACKED; base = (acks[0] + 1) % SEQ
    }
    :: d_step { ack_count > 0; SHIFT(acks); ack_count-- }
    od
}

active proctype Receiver() {
    byte expected;
    do
    :: d_step {
        frame_count > 0 && frames[0] == expected;
        expected = (expected + 1) % SEQ; in_flight--; payload = (payload + 1) % 3
    }
    :: d_step { frame_count > 0; SHIFT(frames); frame_count-- }
    :: d_step { ack_count < CAP; acks[ack_count] = (expected + SEQ - 1) % SEQ; ack_count++ }
    :: in_flight < 0
    od
}
