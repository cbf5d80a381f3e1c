// The messages between pcsh and a worker, on a Unix stream socket.
//
// A running machine can outlive the pcsh that started it, so the header's layout and the kinds'
// numbers never change.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum message_kind {
    // To the worker.
    MESSAGE_STEPS = 1,  // payload: see steps.h; value: `foreground`
    MESSAGE_SIGNAL = 2, // value: a signal for its terminal's foreground, or its process group
    MESSAGE_END = 3,    // value: a signal for the whole tree, which KILL follows
    MESSAGE_RESUME = 4, // value: whether the command goes on in the foreground
    MESSAGE_ANSWER =
        5,             // value: a question's number; detail: see below; payload: steps to run first
    MESSAGE_HOLD = 6,  // value: whether the timeout and the output wait; detail: for what
    MESSAGE_MODES = 7, // payload: the `struct termios` for the command's terminal
    // From the worker.
    MESSAGE_FAILED = 64,   // value: the step's number; detail: errno; payload: optional text
    MESSAGE_TERMINAL = 65, // carries the master of the command's terminal
    MESSAGE_STOPPED = 66,  // value: the signal that stopped the command
    MESSAGE_EXITED = 67,   // value: a wait status; detail: the flags below
    MESSAGE_QUESTION = 68, // value: its number; payload: words, each ended by NUL
};

enum { EXIT_TIMED_OUT = 1, EXIT_LINGERS = 2, EXIT_STOPPING = 4 };

// An answer is one of these, or an errno. The last is as the first, and the call's file is new.
enum { ANSWER_TRY_AGAIN = 0, ANSWER_NO_CHANGE = -1, ANSWER_DONE = -2, ANSWER_MADE = -3 };

enum { MESSAGE_MAX_FDS = 3, MESSAGE_MAX_PAYLOAD = 16 << 20 };

// The run's own question, or any that has the terminal.
enum { HOLD_FOR_ANSWER, HOLD_FOR_TERMINAL };

struct message_header {
    uint32_t kind;
    int32_t value;
    int32_t detail;
    uint32_t size;
};

struct message {
    struct message_header header;
    char *payload;
    int fds[MESSAGE_MAX_FDS];
    int fd_count;
};

// After a failure the other end finds the channel closed.
int channel_send(int channel, const struct message *message);

// Sends a message that has no payload and no descriptors.
int channel_tell(int channel, enum message_kind kind, int value, int detail);

// The same for a signal handler. It sends nothing in the middle of another message.
void channel_interject(int channel, enum message_kind kind, int value);

// Blocks for one whole message. The caller owns the payload, which ends in an extra NUL, and the
// descriptors.
int channel_receive(int channel, struct message *message);

// Whether MESSAGE_END or a Ctrl-C waits, or the other end has closed. Takes nothing.
bool channel_announces_end(int channel);

// Frees the payload, and closes the descriptors that are left.
void channel_release(struct message *message);

// For news that a command can cause without end. A pcsh that is stopped reads none of it, and a
// send that waited would hold up the timeout.
bool channel_has_room(int channel);
