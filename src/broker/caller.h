// The thread that made a call, as /proc shows it. What is learnt of recent threads is kept.
#pragma once

#include "broker/call.h"

struct caller_identity {
    pid_t process;
    uid_t uid;
    gid_t gid;
    mode_t umask;
    uint64_t capabilities; // those that it may use
    uint64_t signals;      // that wait for its process, and that it doesn't block
    gid_t groups[64];
    size_t group_count;
};

// Returns a copy of the caller's descriptor, or its current folder for AT_FDCWD.
int caller_descriptor(const struct call *call, int fd);

// Returns the caller's root folder.
int caller_root(const struct call *call);

int caller_identify(const struct call *call, struct caller_identity *identity);

// The path of the caller's program, or "".
void caller_program(const struct call *call, char *path, size_t room);

// The path of the caller's descriptor, or of its current folder for AT_FDCWD.
int caller_folder_path(const struct call *call, int fd, char *path, size_t room);

// Whether the caller's root is the sandbox's.
bool caller_has_plain_root(const struct call *call);

// Whether the descriptor is a regular file of the caller's own that is open for writing. False also
// if that can't be told.
bool caller_writes_to(const struct call *call, int fd);

// Gives the broker the caller's umask.
int caller_take_umask(const struct call *call);
