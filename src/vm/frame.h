// What pcsh and a guest say to each other. Each run has a connection of its own to a hub, and two
// hubs carry all runs' frames over the one line into the VM.
//
// A stream has one piece of data under way at a time, so a slow reader holds up no other run.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <time.h>

enum frame_kind {
    // Between hubs.
    FRAME_READY = 1, // the guest has booted
    FRAME_OPEN,
    FRAME_CLOSE, // passed on to the run
    // Either way; the value is a stream.
    FRAME_DATA, // with no payload, the end of stdin
    FRAME_TAKEN,
    // To the guest.
    FRAME_REQUEST, // a piece of the request; value: whether it is the last
    FRAME_SIGNAL,  // value: a signal for the terminal's foreground
    FRAME_END,     // value: a signal for its whole tree, none of which may then outlive it
    FRAME_RESIZE,  // payload: a struct winsize
    FRAME_RESUME,  // value: whether in the foreground; payload: the terminal's modes, if new
    // From the guest.
    FRAME_STOPPED, // value: by which signal
    FRAME_EXITED,  // value: a wait status
    FRAME_FAILED,  // value: errno; payload: what failed, in a word, and any more about it
    // To the guest. The numbers above are those that a guest of an older pcsh knows.
    FRAME_UNREAD, // value: an output whose reader has gone
    // Between hubs.
    FRAME_STOP, // to the guest: the machine is stopping; from it: its processes have ended
};

enum { STREAM_IN, STREAM_OUT, STREAM_ERROR, STREAM_TERMINAL, STREAM_COUNT };

enum { FRAME_MAX_PAYLOAD = 32 * 1024 - 16 };

// What the hub in the sandbox inherits.
enum { GUEST_ROOT_FD = 4, LISTENER_FD = 5 };

struct frame_header {
    uint32_t run; // set by a hub
    uint32_t kind;
    int32_t value;
    uint32_t size;
};

struct frame {
    struct frame_header header;
    char payload[FRAME_MAX_PAYLOAD];
};

// Words follow it, each ended by NUL: see src/guest/command.c.
struct request {
    uint8_t streams[3]; // for the command's stdin, stdout and stderr
    bool foreground;    // see src/exec/terminal.h
    struct termios modes;
    struct winsize size;
    struct timespec now;
};

// Both are for a connection, on which a frame is one packet.
int frame_send(int connection, enum frame_kind kind, int value, const void *payload, size_t size);

// Fails at the connection's end, and for a frame that is not as long as it says.
int frame_receive(int connection, struct frame *frame);
