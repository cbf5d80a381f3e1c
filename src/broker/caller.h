// Shortcuts for the calls that come by the thousand. They keep what they learn of recent threads.
#pragma once

#include "broker/call.h"

// The path of the caller's descriptor, or of its current folder for AT_FDCWD.
int caller_folder_path(const struct call *call, int fd, char *path, size_t room);

// Whether the caller's root is the sandbox's.
bool caller_has_plain_root(const struct call *call);

// Whether the descriptor is a regular file that is open for writing. False also if that can't be
// told.
bool caller_writes_to(const struct call *call, int fd);

// Gives the broker the caller's umask. `checked` says that one of the first two functions here has
// just succeeded for this call, which saves a look at whether the thread is the one remembered.
int caller_take_umask(const struct call *call, bool checked);

// Notes a call to umask, which the kernel has yet to carry out.
void caller_expect_umask(const struct call *call);
