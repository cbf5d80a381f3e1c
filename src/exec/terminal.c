#include "exec/terminal.h"

#include "exec/channel.h"
#include "exec/fd.h"
#include "exec/turns.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { TICK_MS = 150, CHUNK = 16 << 10, MAX_LAST_CHUNKS = 64 };

// Of several commands at once, only one can have the keys.
static struct terminal *holder;
static struct terminal *attached;
static bool paused; // for a question of this process or of another
static bool asking;

bool terminal_in_foreground(int fd) {
    pid_t group = tcgetpgrp(fd);
    return group < 0 || group == getpgrp();
}

// Another run may make the terminal raw, or put it back, at any moment.
static void send_modes(int model, int channel) {
    struct termios modes;
    bool was_raw = holder || turns_is_anothers(TURN_MODES);
    if (tcgetattr(model, &modes) < 0)
        return;
    if (was_raw || turns_is_anothers(TURN_MODES)) {
        modes.c_iflag |= ICRNL | IXON;
        modes.c_oflag |= OPOST;
        modes.c_lflag |= ECHO | ICANON | ISIG | IEXTEN;
    }
    channel_send(channel, &(struct message){.header = {.kind = MESSAGE_MODES, .size = sizeof modes},
                                            .payload = (char *)&modes});
}

bool terminal_prepare(struct terminal *self, const int streams[3], int channel) {
    self->channel = channel;
    self->is_stdin = isatty(streams[0]);
    self->is_stdout = isatty(streams[1]);
    self->screen = self->is_stdout ? 1 : isatty(streams[2]) ? 2 : 0;
    self->wanted = self->is_stdin && self->is_stdout && !holder && terminal_in_foreground(0);
    self->modes_copied = self->wanted;
    if (self->is_stdin || isatty(streams[self->screen]))
        send_modes(streams[self->is_stdin ? 0 : self->screen], channel);
    return self->wanted;
}

static void update_watches(struct terminal *self) {
    watch_for(&self->master, paused ? 0 : UV_READABLE | (self->key_count ? UV_WRITABLE : 0));
    watch_for(&self->keyboard, holder == self && !paused && !self->key_count ? UV_READABLE : 0);
}

static void copy_size(struct terminal *self) {
    struct winsize size;
    if (ioctl(self->screen, TIOCGWINSZ, &size) == 0)
        ioctl(self->master.fd, TIOCSWINSZ, &size);
}

// Where another pcsh has made the terminal raw, the modes are that one's to put back.
static void make_raw(struct terminal *self) {
    int fd = self->keyboard.fd;
    if (self->has_modes || !terminal_in_foreground(fd) || !turns_take(TURN_MODES))
        return;
    if (tcgetattr(fd, &self->saved) < 0) {
        turns_leave(TURN_MODES);
        return;
    }
    struct termios raw = self->saved;
    cfmakeraw(&raw);
    // The rest of the pipeline writes plain newlines here.
    if (!self->is_stdout)
        raw.c_oflag = self->saved.c_oflag;
    if (!self->modes_copied)
        tcsetattr(self->master.fd, TCSANOW, &self->saved);
    tcsetattr(fd, TCSANOW, &raw);
    self->has_modes = true;
}

static bool take(struct terminal *self) {
    if (holder || paused || !self->keyboard.handle || !terminal_in_foreground(self->keyboard.fd) ||
        !turns_share(TURN_KEYS))
        return holder == self;
    make_raw(self);
    holder = self;
    self->modes_copied = true;
    self->wanted = false;
    copy_size(self);
    update_watches(self);
    return true;
}

static void give_back(struct terminal *self) {
    if (holder != self)
        return;
    holder = NULL;
    if (self->has_modes && self->keyboard.handle && terminal_in_foreground(self->keyboard.fd))
        tcsetattr(self->keyboard.fd, TCSANOW, &self->saved);
    self->has_modes = false;
    turns_leave(TURN_MODES);
    turns_leave(TURN_KEYS);
    update_watches(self);
}

// Unless it is raw, the user's terminal turns \n into \r\n, as the command's has done already.
static size_t drop_spare_returns(int screen, char *bytes, size_t size) {
    struct termios modes;
    if (tcgetattr(screen, &modes) < 0 || !(modes.c_oflag & OPOST) || !(modes.c_oflag & ONLCR))
        return size;
    size_t kept = 0;
    for (size_t i = 0; i < size; i++) {
        while (bytes[i] == '\n' && kept > 0 && bytes[kept - 1] == '\r')
            kept--;
        bytes[kept++] = bytes[i];
    }
    return kept;
}

static bool show_output(struct terminal *self) {
    char bytes[CHUNK];
    ssize_t got = read(self->master.fd, bytes, sizeof bytes);
    if (got > 0)
        fd_write_all(self->screen, bytes, drop_spare_returns(self->screen, bytes, (size_t)got));
    else if (got == 0 || (errno != EAGAIN && errno != EINTR))
        watch_for(&self->master, 0);
    return got > 0;
}

static void show_last_output(struct terminal *self) {
    for (int i = 0; i < MAX_LAST_CHUNKS && show_output(self); i++)
        continue;
}

static void pass_keys(struct terminal *self) {
    ssize_t sent = write(self->master.fd, self->keys, self->key_count);
    if (sent > 0) {
        self->key_count -= (size_t)sent;
        memmove(self->keys, self->keys + sent, self->key_count);
    }
    update_watches(self);
}

static void on_keyboard(void *owner) {
    struct terminal *self = owner;
    ssize_t got = read(self->keyboard.fd, self->keys, sizeof self->keys);
    if (got > 0) {
        self->key_count = (size_t)got;
        pass_keys(self);
    } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
        watch_for(&self->keyboard, 0);
    }
}

static void on_resized(uv_signal_t *handle, int signal) {
    copy_size(handle->data);
}

// Something else stopped pcsh, and the shell has since reset the terminal's modes.
static void on_continued(uv_signal_t *handle, int signal) {
    struct terminal *self = handle->data;
    if (holder == self) {
        give_back(self);
        self->wanted = !take(self);
    }
}

static void pause_all(bool now_paused) {
    paused = now_paused;
    for (struct terminal *self = attached; self; self = self->next) {
        channel_tell(self->channel, MESSAGE_HOLD, paused, HOLD_FOR_TERMINAL);
        // The question gets the terminal as the user had it, whatever happens to the command.
        if (asking)
            show_last_output(self);
        self->wanted |= paused && holder == self;
        if (paused)
            give_back(self);
        else if (self->wanted && take(self))
            channel_tell(self->channel, MESSAGE_RESUME, true, 0);
        update_watches(self);
    }
}

static void heed_questions(void) {
    if (!asking && paused != turns_is_question_up())
        pause_all(!paused);
}

static void on_master(void *owner) {
    struct terminal *self = owner;
    if (self->key_count)
        pass_keys(self);
    heed_questions();
    if (!paused)
        show_output(self);
}

// A command that polls before it reads never asks for the terminal. Keys that nobody else takes
// are for it. This also notices `fg`, which sends no signal to a job that runs.
static void on_tick(uv_timer_t *handle) {
    struct terminal *self = handle->data;
    heed_questions();
    if (holder == self) {
        make_raw(self);
        return;
    }
    bool keys_waiting = self->is_stdin && fd_available(self->keyboard.fd) > 0;
    bool wanted = self->wanted || (self->is_stdin && self->is_stdout) ||
                  (keys_waiting && self->keys_were_waiting);
    self->keys_were_waiting = keys_waiting;
    if (wanted && take(self))
        channel_tell(self->channel, MESSAGE_RESUME, true, 0);
}

static uv_signal_t *on_signal(struct terminal *self, uv_loop_t *loop, int number,
                              uv_signal_cb run) {
    uv_signal_t *handle = malloc(sizeof *handle);
    if (handle) {
        uv_signal_init(loop, handle);
        handle->data = self;
        uv_signal_start(handle, run, number);
    }
    return handle;
}

// Afresh if it can be, so as not to block: another reader may take the key that woke this one.
static int open_keyboard(const struct terminal *self) {
    const char *name = self->is_stdin ? ttyname(0) : "/dev/tty";
    int keyboard = name ? open(name, O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC) : -1;
    return keyboard < 0 && self->is_stdin ? fcntl(0, F_DUPFD_CLOEXEC, 0) : keyboard;
}

void terminal_attach(struct terminal *self, uv_loop_t *loop, int master) {
    fd_set_nonblocking(master);
    if (watch_open(&self->master, loop, master, on_master, self) < 0)
        return;
    self->next = attached;
    attached = self;
    int keyboard = open_keyboard(self);
    if (keyboard >= 0)
        watch_open(&self->keyboard, loop, keyboard, on_keyboard, self);
    self->resized = on_signal(self, loop, SIGWINCH, on_resized);
    self->continued = on_signal(self, loop, SIGCONT, on_continued);
    if ((self->ticker = malloc(sizeof *self->ticker))) {
        uv_timer_init(loop, self->ticker);
        self->ticker->data = self;
        uv_timer_start(self->ticker, on_tick, TICK_MS, TICK_MS);
    }
    update_watches(self);
    if (self->wanted)
        take(self);
}

void terminal_command_stopped(struct terminal *self, int signal) {
    if (!self->master.handle)
        return;
    bool needs_terminal = signal == SIGTTIN || signal == SIGTTOU;
    bool had_terminal = holder == self;
    if (!needs_terminal && !had_terminal)
        return;
    if (!needs_terminal || (self->keyboard.handle && !terminal_in_foreground(self->keyboard.fd))) {
        show_last_output(self);
        give_back(self);
        // The user's shell sees its job stop. This returns after `fg` or `bg`.
        kill(0, needs_terminal ? signal : SIGTSTP);
    }
    bool taken = take(self);
    self->wanted = !taken;
    if (taken || !needs_terminal)
        channel_tell(self->channel, MESSAGE_RESUME, taken, 0);
}

void terminal_close(struct terminal *self) {
    if (!self->master.handle)
        return;
    // The last output waits for the answer to another's question, unless a signal comes.
    heed_questions();
    while (!asking && paused && fd_available(self->master.fd) > 0 && poll(NULL, 0, TICK_MS) == 0)
        heed_questions();
    show_last_output(self);
    give_back(self);
    struct terminal **link = &attached;
    while (*link != self)
        link = &(*link)->next;
    *link = self->next;
    // With no tick left, the end of another's question would go unnoticed.
    paused = paused && (asking || attached);
    watch_close(&self->master);
    watch_close(&self->keyboard);
    watch_dispose_handle(self->resized);
    watch_dispose_handle(self->continued);
    watch_dispose_handle(self->ticker);
}

bool terminal_begin_question(void) {
    if (!asking && turns_take(TURN_QUESTION)) {
        asking = true;
        pause_all(true);
    }
    return asking && turns_take(TURN_KEYS);
}

void terminal_end_question(void) {
    if (!asking)
        return;
    asking = false;
    turns_leave(TURN_KEYS);
    turns_leave(TURN_QUESTION);
    pause_all(false);
}
