// The system calls that go to the broker. The filters and the broker are both made from this table.
#pragma once

#include <fcntl.h>
#include <stdint.h>

// Calls from this number up are newer than our tables, and could get around them.
enum { TRAP_FIRST_UNKNOWN_CALL = 451 };

enum trap_operation {
    TRAP_OPEN,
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
    TRAP_UMASK,
    TRAP_BIND,
    TRAP_CONNECT,
    TRAP_SOCKETCALL,
};

struct trap {
    const char *name;
    enum trap_operation operation;
    // A letter for each argument: d and p are a folder's descriptor and a path, D and P a second
    // such pair, f a descriptor, l flags, m a mode, v any other value, and - one that isn't needed.
    const char *arguments;
    unsigned implied_flags;
};

static const struct trap traps[] = {
    {"open", TRAP_OPEN, "plm", 0},
    {"openat", TRAP_OPEN, "dplm", 0},
    {"creat", TRAP_OPEN, "pm", O_CREAT | O_WRONLY | O_TRUNC},
    {"mkdir", TRAP_MKDIR, "pm", 0},
    {"mkdirat", TRAP_MKDIR, "dpm", 0},
    {"mknod", TRAP_MKNOD, "pmv", 0},
    {"mknodat", TRAP_MKNOD, "dpmv", 0},
    {"symlink", TRAP_SYMLINK, "vp", 0},
    {"symlinkat", TRAP_SYMLINK, "vdp", 0},
    {"link", TRAP_LINK, "pP", 0},
    {"linkat", TRAP_LINK, "dpDPl", 0},
    {"rename", TRAP_RENAME, "pP", 0},
    {"renameat", TRAP_RENAME, "dpDP", 0},
    {"renameat2", TRAP_RENAME, "dpDPl", 0},
    {"unlink", TRAP_UNLINK, "p", 0},
    {"rmdir", TRAP_UNLINK, "p", AT_REMOVEDIR},
    {"unlinkat", TRAP_UNLINK, "dpl", 0},
    {"chmod", TRAP_CHMOD, "pm", 0},
    {"fchmod", TRAP_CHMOD, "fm", 0},
    {"fchmodat", TRAP_CHMOD, "dpm", 0},
    {"chown", TRAP_CHOWN, "p", 0},
    {"chown32", TRAP_CHOWN, "p", 0},
    {"lchown", TRAP_CHOWN, "p", AT_SYMLINK_NOFOLLOW},
    {"lchown32", TRAP_CHOWN, "p", AT_SYMLINK_NOFOLLOW},
    {"fchown", TRAP_CHOWN, "f", 0},
    {"fchown32", TRAP_CHOWN, "f", 0},
    {"fchownat", TRAP_CHOWN, "dp--l", 0},
    {"utime", TRAP_UTIME, "pv", 0},
    {"utimes", TRAP_UTIMES, "pv", 0},
    {"futimesat", TRAP_UTIMES, "dpv", 0},
    {"utimensat", TRAP_UTIMENS, "dpvl", 0},
    {"utimensat_time64", TRAP_UTIMENS64, "dpvl", 0},
    {"truncate", TRAP_TRUNCATE, "pv", 0},
    {"truncate64", TRAP_TRUNCATE, "pvv", 0},
    {"setxattr", TRAP_SETXATTR, "pvvvv", 0},
    {"lsetxattr", TRAP_SETXATTR, "pvvvv", AT_SYMLINK_NOFOLLOW},
    {"fsetxattr", TRAP_SETXATTR, "fvvvv", 0},
    {"removexattr", TRAP_REMOVEXATTR, "pv", 0},
    {"lremovexattr", TRAP_REMOVEXATTR, "pv", AT_SYMLINK_NOFOLLOW},
    {"fremovexattr", TRAP_REMOVEXATTR, "fv", 0},
    {"access", TRAP_ACCESS, "pm", 0},
    {"faccessat", TRAP_ACCESS, "dpm", 0},
    {"faccessat2", TRAP_ACCESS, "dpml", 0},
    {"umask", TRAP_UMASK, "m", 0},
    {"bind", TRAP_BIND, "fvv", 0},
    {"connect", TRAP_CONNECT, "fvv", 0},
    {"socketcall", TRAP_SOCKETCALL, "vv", 0},
};

// For each call's number, its place in `traps` plus one: first for native programs, then for 32-bit
// ones. Written at build time.
extern const uint8_t trap_places[2][TRAP_FIRST_UNKNOWN_CALL];
