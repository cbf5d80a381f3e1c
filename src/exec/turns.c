#include "exec/turns.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { TURNS = TURN_QUESTION + 1 };

static bool is_inherited;

// A lock is on the terminal's own device, which no sandbox can open. /dev/tty is everybody's.
static int open_terminal(void) {
    static int terminal = -1;
    char name[PATH_MAX];
    for (int fd = 0; terminal < 0 && fd <= STDERR_FILENO; fd++) {
        if (ttyname_r(fd, name, sizeof name) != 0 || strcmp(name, "/dev/tty") == 0)
            continue;
        terminal = open(name, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
        // After `su`, that is refused.
        is_inherited = terminal < 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR;
        terminal = is_inherited ? fd : terminal;
    }
    return terminal;
}

// The whole job shares an inherited file, so there the lock must be the process's. That kind is the
// second choice, since closing any copy of the descriptor drops it.
static int control(int of_file, int of_process, struct flock *range) {
    int terminal = open_terminal();
    return fcntl(terminal, is_inherited ? of_process : of_file, range);
}

// Each job has bytes of its own, so one that was stopped in its turn holds up no other.
static struct flock range_of(pid_t job, enum turn turn, short type) {
    return (struct flock){.l_type = type, .l_start = (off_t)job * TURNS + turn, .l_len = 1};
}

static bool lock(enum turn turn, short type) {
    struct flock range = range_of(getpgrp(), turn, type);
    return control(F_OFD_SETLK, F_SETLK, &range) == 0 || errno != EAGAIN;
}

bool turns_take(enum turn turn) {
    return lock(turn, F_WRLCK);
}

bool turns_share(enum turn turn) {
    return lock(turn, F_RDLCK);
}

void turns_leave(enum turn turn) {
    lock(turn, F_UNLCK);
}

static bool is_anothers_in(pid_t job, enum turn turn) {
    struct flock range = range_of(job, turn, F_WRLCK);
    return control(F_OFD_GETLK, F_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

bool turns_is_anothers(enum turn turn) {
    return is_anothers_in(getpgrp(), turn);
}

bool turns_is_question_up(void) {
    pid_t foreground = tcgetpgrp(open_terminal());
    return is_anothers_in(foreground > 0 ? foreground : getpgrp(), TURN_QUESTION);
}
