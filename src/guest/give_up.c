#include "guest/give_up.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

_Noreturn void give_up(const char *what) {
    fprintf(stderr, "pcsh-guest: cannot %s: %s\n", what, strerror(errno));
    _exit(1);
}
