#include "exec/modes.h"

#include "exec/turns.h"

#include <poll.h>
#include <unistd.h>

bool modes_in_foreground(int terminal) {
    pid_t group = tcgetpgrp(terminal);
    return group < 0 || group == getpgrp();
}

// A pager or an editor that reads it would have turned that off.
static bool takes_lines(int terminal) {
    struct termios modes;
    return tcgetattr(terminal, &modes) == 0 && modes.c_lflag & ICANON;
}

bool modes_line_waits(int terminal) {
    struct pollfd event = {.fd = terminal, .events = POLLIN};
    return poll(&event, 1, 0) > 0 && event.revents == POLLIN && takes_lines(terminal);
}

// Another run may make the terminal raw, or put it back, at any moment.
int modes_find_users(int terminal, bool is_held, struct termios *found) {
    bool was_raw = is_held || turns_is_anothers(TURN_MODES);
    if (tcgetattr(terminal, found) < 0)
        return -1;
    if (was_raw || turns_is_anothers(TURN_MODES)) {
        found->c_iflag |= ICRNL | IXON;
        found->c_oflag |= OPOST;
        found->c_lflag |= ECHO | ICANON | ISIG | IEXTEN;
    }
    return 0;
}

bool modes_save(struct modes *self, int terminal) {
    if (self->are_changed || !modes_in_foreground(terminal) || !turns_take(TURN_MODES))
        return false;
    self->are_changed = tcgetattr(terminal, &self->saved) == 0;
    if (!self->are_changed)
        turns_leave(TURN_MODES);
    return self->are_changed;
}

size_t modes_read_lines(const struct modes *self, int terminal, char *keys, size_t room) {
    struct pollfd event = {.fd = terminal, .events = POLLIN};
    size_t count = 0;
    while (self->saved.c_lflag & ICANON && count + 1 < room && poll(&event, 1, 0) > 0 &&
           event.revents == POLLIN) {
        ssize_t got = read(terminal, keys + count, room - count - 1);
        if (got < 0)
            break;
        count += (size_t)got;
        if (count + 1 < room && (got == 0 || keys[count - 1] != '\n'))
            keys[count++] = (char)self->saved.c_cc[VEOF];
    }
    return count;
}

void modes_make_raw(const struct modes *self, int terminal) {
    struct termios raw = self->saved;
    cfmakeraw(&raw);
    raw.c_oflag = self->saved.c_oflag;
    tcsetattr(terminal, TCSANOW, &raw);
}

void modes_set_raw_output(struct modes *self, int terminal, bool is_raw) {
    struct termios users;
    if (!self->are_changed || self->has_raw_output == is_raw || tcgetattr(terminal, &users) < 0 ||
        (is_raw && users.c_lflag & ICANON) || !modes_in_foreground(terminal))
        return;
    users.c_oflag = self->saved.c_oflag & ~(tcflag_t)(is_raw ? OPOST : 0);
    tcsetattr(terminal, TCSANOW, &users);
    self->has_raw_output = is_raw;
}

// What was saved may be a pager's, which has since ended and put the user's back.
void modes_restore(struct modes *self, int terminal) {
    if (self->are_changed && modes_in_foreground(terminal) && !takes_lines(terminal))
        tcsetattr(terminal, TCSANOW, &self->saved);
    self->are_changed = self->has_raw_output = false;
    turns_leave(TURN_MODES);
}
