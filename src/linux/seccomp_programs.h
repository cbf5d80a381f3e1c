// The system call filters. broker/seccomp_compile.c writes them at build time.
#pragma once

#include <linux/filter.h>

struct seccomp_program {
    const char *name;
    struct sock_fprog code;
};

// Ends with an empty entry.
extern const struct seccomp_program seccomp_programs[];
