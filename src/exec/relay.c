#include "exec/relay.h"

#include "exec/clock.h"
#include "exec/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { MAX_LAST_CHUNKS = 64, MAX_SILENCES = 6, LAST_PATIENCE_MS = 1000 };

// Afresh if it can be, so as not to block: another reader may take the key that woke this one.
int relay_open_keyboard(const struct relay *self) {
    int flags = O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC;
    // By its own name where that is known, since macOS can't poll /dev/tty.
    int known = self->is_stdin ? 0 : tcgetpgrp(self->screen.fd) > 0 ? self->screen.fd : -1;
    const char *name = ttyname(known);
    int keyboard = name ? open(name, flags) : -1;
    if (keyboard >= 0)
        return keyboard;
    return self->is_stdin ? fcntl(0, F_DUPFD_CLOEXEC, 0) : open("/dev/tty", flags);
}

void relay_update(struct relay *self) {
    bool moves = !self->is_paused;
    int events = (self->screen.size ? 0 : UV_READABLE) | (self->key_count ? UV_WRITABLE : 0);
    watch_for(&self->master, moves ? events : 0);
    watch_for(&self->screen.watch, moves && self->screen.size ? UV_WRITABLE : 0);
    watch_for(&self->keyboard, moves && self->has_keys && !self->key_count ? UV_READABLE : 0);
}

bool relay_copy_size(struct relay *self) {
    struct winsize size;
    struct winsize old;
    return ioctl(self->screen.fd, TIOCGWINSZ, &size) == 0 &&
           ioctl(self->master.fd, TIOCGWINSZ, &old) == 0 && memcmp(&size, &old, sizeof old) != 0 &&
           ioctl(self->master.fd, TIOCSWINSZ, &size) == 0;
}

// The kernel signals any change of the size, and nobody lays text out by the pixels.
void relay_ask_for_redraw(struct relay *self) {
    struct termios modes;
    struct winsize size;
    if (tcgetattr(self->master.fd, &modes) < 0 || modes.c_lflag & ICANON ||
        ioctl(self->master.fd, TIOCGWINSZ, &size) < 0)
        return;
    struct winsize other = size;
    other.ws_xpixel ^= 1;
    ioctl(self->master.fd, TIOCSWINSZ, &other);
    ioctl(self->master.fd, TIOCSWINSZ, &size);
}

// A command that ignores TTOU may have turned echo off by now, for a password.
static void copy_modes(struct relay *self) {
    struct termios own;
    struct termios modes = self->modes.saved;
    if (self->first_line_modes && tcgetattr(self->master.fd, &own) == 0) {
        tcflag_t changed = own.c_lflag ^ self->first_line_modes;
        modes.c_lflag = (modes.c_lflag & ~changed) | (own.c_lflag & changed);
    }
    tcsetattr(self->master.fd, TCSANOW, &modes);
}

void relay_make_raw(struct relay *self) {
    int fd = self->keyboard.fd;
    if (!modes_save(&self->modes, fd))
        return;
    if (!self->modes_copied)
        copy_modes(self);
    self->key_count += modes_read_lines(&self->modes, fd, self->keys + self->key_count,
                                        sizeof self->keys - self->key_count);
    modes_make_raw(&self->modes, fd);
    relay_update(self);
}

void relay_pass_keys(struct relay *self) {
    ssize_t sent = write(self->master.fd, self->keys, self->key_count);
    if (sent > 0) {
        self->key_count -= (size_t)sent;
        memmove(self->keys, self->keys + sent, self->key_count);
    }
    relay_update(self);
}

bool relay_read_keys(struct relay *self) {
    ssize_t got = read(self->keyboard.fd, self->keys, sizeof self->keys);
    if (got > 0) {
        self->key_count = (size_t)got;
        relay_pass_keys(self);
    } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
        watch_for(&self->keyboard, 0);
    }
    return got > 0;
}

// A command that outlives the user's terminal, as after `disown`, must not wait for a line.
void relay_pass_hangup(struct relay *self) {
    struct termios modes;
    bool is_gone = !self->keyboard.handle || tcgetattr(self->keyboard.fd, &modes) < 0;
    if (is_gone && tcgetattr(self->master.fd, &modes) == 0 && modes.c_lflag & ICANON)
        (void)!write(self->master.fd, &modes.c_cc[VEOF], 1);
}

static void cook_output_if_idle(struct relay *self) {
    if (self->modes.has_raw_output && !self->screen.size && fd_available(self->master.fd) == 0)
        modes_set_raw_output(&self->modes, self->keyboard.fd, false);
}

bool relay_show_output(struct relay *self) {
    ssize_t got = screen_read(&self->screen, self->master.fd);
    if (got > 0) {
        // In a pipeline, the rest of it writes here all along, so speed is no reason there.
        bool is_raw = (self->is_stdout && screen_has_flood(&self->screen)) ||
                      screen_has_bare_newline(&self->screen);
        modes_set_raw_output(&self->modes, self->keyboard.fd, is_raw);
        screen_show(&self->screen);
        cook_output_if_idle(self);
    }
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        watch_for(&self->master, 0);
    else if (self->screen.size)
        relay_update(self);
    return got > 0;
}

void relay_catch_up(struct relay *self) {
    if (screen_catch_up(&self->screen, 0)) {
        cook_output_if_idle(self);
        relay_update(self);
    }
}

// The event loop stands still here, so only an interrupted wait tells of a signal that ends pcsh.
static bool await_screen(struct relay *self) {
    sigset_t others;
    sigset_t before;
    sigemptyset(&others);
    sigaddset(&others, SIGCHLD);
    sigaddset(&others, SIGCONT);
    sigaddset(&others, SIGTSTP);
    sigaddset(&others, SIGWINCH);
    sigprocmask(SIG_BLOCK, &others, &before);
    while (!self->is_ending && !screen_catch_up(&self->screen, 0))
        self->is_ending = poll(&(struct pollfd){self->screen.fd, POLLOUT, 0}, 1, -1) < 0;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return screen_catch_up(&self->screen, LAST_PATIENCE_MS);
}

void relay_show_last_output(struct relay *self, int silence_ms) {
    int64_t deadline = now_ms() + (int64_t)MAX_SILENCES * silence_ms;
    struct pollfd output = {self->master.fd, POLLIN, 0};
    for (int i = 0; await_screen(self) && i < MAX_LAST_CHUNKS; i++) {
        if (now_ms() < deadline)
            poll(&output, 1, silence_ms);
        if (!relay_show_output(self))
            break;
    }
    relay_update(self);
}
