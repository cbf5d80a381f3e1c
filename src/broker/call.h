// One trapped system call, and the way to the thread that waits in it.
//
// Nothing that comes from the caller is trusted, and each piece is copied once: another thread can
// change its memory and its descriptors at any time.
#pragma once

#include "broker/traps.h"

#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

// What a call comes to: its result, an errno made negative, or one of these.
enum {
    // The kernel carries it out. It reads the arguments afresh, so this is only for calls that the
    // sandbox's mounts already keep in bounds.
    CALL_CONTINUE = -5000,
    CALL_TAKEN = -5001, // it has been answered, or will be later
};

struct call {
    int listener; // borrowed
    struct seccomp_notif notice;
    enum trap_operation operation;
    bool narrow; // whether it comes from a 32-bit program
    int folders[2];
    uint64_t paths[2];  // addresses
    bool by_descriptor; // whether folders[0] is the subject itself
    unsigned flags;
    mode_t mode;
    unsigned resolve; // how openat2 may follow the path
    uint64_t values[4];
    int value_count;
    bool has_new_file; // whether pcsh has made the file that it was to make
    int questions;     // how many were asked about it so far
};

// Whether the caller and the broker hand one CPU back and forth. No effect before Linux 6.6.
void call_share_cpu(int listener, bool shared);

// Fails if nothing is left to carry out.
int call_receive(struct call *call, int listener);

void call_finish(const struct call *call, long result);

// Gives the caller a copy of `fd`, and returns what the call comes to. Close `fd` before the
// caller goes on, since a program can't be run while anybody has it open for writing.
long call_give_descriptor(const struct call *call, int fd, bool close_on_exec);

// Whether the caller still waits.
bool call_is_waiting(const struct call *call);

// Whether the host lets no process read another's memory.
bool call_is_unreadable(const struct call *call);

int call_read(const struct call *call, uint64_t address, void *bytes, size_t size);
int call_read_text(const struct call *call, uint64_t address, char *text, size_t room);

// Turns what a C function returned into what a call comes to.
long call_result(long returned);
