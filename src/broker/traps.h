// The system calls that go to the broker. The filters and the broker are both made from this table.
#pragma once

#include <fcntl.h>
#include <stdint.h>

// Calls from this number up are newer than our tables, and could get around them.
enum { TRAP_FIRST_UNKNOWN_CALL = 451 };

enum trap_operation {
    TRAP_OPEN,
    TRAP_OPEN_HOW,
    TRAP_MKDIR,
    TRAP_MKNOD,
    TRAP_SYMLINK,
    TRAP_LINK,
    TRAP_RENAME,
    TRAP_UNLINK,
    TRAP_CHMOD,
    TRAP_CHOWN,
    TRAP_UTIME,
    TRAP_UTIMES,
    TRAP_UTIMENS,
    TRAP_UTIMENS64,
    TRAP_TRUNCATE,
    TRAP_SETXATTR,
    TRAP_REMOVEXATTR,
    TRAP_ACCESS,
    TRAP_LIMIT,
    TRAP_BIND,
    TRAP_CONNECT,
    TRAP_SOCKETCALL,
};

struct trap {
    const char *name;
    // A letter for each argument: d and p are a folder's descriptor and a path, D and P a second
    // such pair, f a descriptor, l flags, m a mode, v any other value, and - one that isn't needed.
    const char *arguments;
    enum trap_operation operation;
    unsigned implied_flags;
};

static const struct trap traps[] = {
    {"open", "plm", TRAP_OPEN, 0},
    {"openat", "dplm", TRAP_OPEN, 0},
    {"openat2", "dpvv", TRAP_OPEN_HOW, 0},
    {"creat", "pm", TRAP_OPEN, O_CREAT | O_WRONLY | O_TRUNC},
    {"mkdir", "pm", TRAP_MKDIR, 0},
    {"mkdirat", "dpm", TRAP_MKDIR, 0},
    {"mknod", "pmv", TRAP_MKNOD, 0},
    {"mknodat", "dpmv", TRAP_MKNOD, 0},
    {"symlink", "vp", TRAP_SYMLINK, 0},
    {"symlinkat", "vdp", TRAP_SYMLINK, 0},
    {"link", "pP", TRAP_LINK, 0},
    {"linkat", "dpDPl", TRAP_LINK, 0},
    {"rename", "pP", TRAP_RENAME, 0},
    {"renameat", "dpDP", TRAP_RENAME, 0},
    {"renameat2", "dpDPl", TRAP_RENAME, 0},
    {"unlink", "p", TRAP_UNLINK, 0},
    {"rmdir", "p", TRAP_UNLINK, AT_REMOVEDIR},
    {"unlinkat", "dpl", TRAP_UNLINK, 0},
    {"chmod", "pm", TRAP_CHMOD, 0},
    {"fchmod", "fm", TRAP_CHMOD, 0},
    {"fchmodat", "dpm", TRAP_CHMOD, 0},
    {"chown", "p", TRAP_CHOWN, 0},
    {"chown32", "p", TRAP_CHOWN, 0},
    {"lchown", "p", TRAP_CHOWN, AT_SYMLINK_NOFOLLOW},
    {"lchown32", "p", TRAP_CHOWN, AT_SYMLINK_NOFOLLOW},
    {"fchown", "f", TRAP_CHOWN, 0},
    {"fchown32", "f", TRAP_CHOWN, 0},
    {"fchownat", "dp--l", TRAP_CHOWN, 0},
    {"utime", "pv", TRAP_UTIME, 0},
    {"utimes", "pv", TRAP_UTIMES, 0},
    {"futimesat", "dpv", TRAP_UTIMES, 0},
    {"utimensat", "dpvl", TRAP_UTIMENS, 0},
    {"utimensat_time64", "dpvl", TRAP_UTIMENS64, 0},
    {"truncate", "pv", TRAP_TRUNCATE, 0},
    {"truncate64", "pvv", TRAP_TRUNCATE, 0},
    {"setxattr", "pvvvv", TRAP_SETXATTR, 0},
    {"lsetxattr", "pvvvv", TRAP_SETXATTR, AT_SYMLINK_NOFOLLOW},
    {"fsetxattr", "fvvvv", TRAP_SETXATTR, 0},
    {"removexattr", "pv", TRAP_REMOVEXATTR, 0},
    {"lremovexattr", "pv", TRAP_REMOVEXATTR, AT_SYMLINK_NOFOLLOW},
    {"fremovexattr", "fv", TRAP_REMOVEXATTR, 0},
    {"access", "pm", TRAP_ACCESS, 0},
    {"faccessat", "dpm", TRAP_ACCESS, 0},
    {"faccessat2", "dpml", TRAP_ACCESS, 0},
    {"prlimit64", "v", TRAP_LIMIT, 0},
    {"bind", "fvv", TRAP_BIND, 0},
    {"connect", "fvv", TRAP_CONNECT, 0},
    {"socketcall", "vv", TRAP_SOCKETCALL, 0},
};

// For each call's number, its place in `traps` plus one: first for native programs, then for 32-bit
// ones. Written at build time.
extern const uint8_t trap_places[2][TRAP_FIRST_UNKNOWN_CALL];
