#include "exec/terminal.h"

#include "exec/channel.h"
#include "exec/fd.h"
#include "exec/stopping.h"
#include "exec/turns.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { TICK_MS = 150 };

// A wrapper stops at once, and the program in it puts the screen back only afterwards.
enum { STOPPING_MS = 50 };

// Of several commands at once, only one can have the keys.
static struct terminal *holder;
static struct terminal *attached;
static bool paused; // for a question of this process or of another
static bool asking;
static struct modes before_question;
static int questions_keyboard;

static void send_modes(struct relay *relay, int model, int channel) {
    struct termios modes;
    struct message message = {.header = {.kind = MESSAGE_MODES, .size = sizeof modes},
                              .payload = (char *)&modes};
    if (modes_find_users(model, holder != NULL, &modes) == 0) {
        relay->first_line_modes = modes.c_lflag;
        channel_send(channel, &message);
    }
}

void terminal_abandon(void) {
    if (holder)
        modes_restore(&holder->relay.modes, holder->relay.keyboard.fd);
    if (asking)
        modes_restore(&before_question, questions_keyboard);
}

bool terminal_prepare(struct terminal *self, const int streams[3], int channel) {
    self->channel = channel;
    self->relay.is_stdin = isatty(streams[0]);
    self->relay.is_stdout = isatty(streams[1]);
    self->relay.screen.fd = self->relay.is_stdout ? 1 : isatty(streams[2]) ? 2 : 0;
    self->wanted =
        self->relay.is_stdin && self->relay.is_stdout && !holder && modes_in_foreground(0);
    self->relay.modes_copied = self->wanted;
    if (self->relay.is_stdin || isatty(streams[self->relay.screen.fd]))
        send_modes(&self->relay, streams[self->relay.is_stdin ? 0 : self->relay.screen.fd],
                   channel);
    return self->wanted;
}

static void update_relay(struct terminal *self) {
    self->relay.has_keys = holder == self;
    self->relay.is_paused = paused;
    relay_update(&self->relay);
}

static bool take(struct terminal *self) {
    if (holder || paused || !self->relay.keyboard.handle ||
        !modes_in_foreground(self->relay.keyboard.fd) || !turns_share(TURN_KEYS))
        return holder == self;
    relay_make_raw(&self->relay);
    holder = self;
    self->relay.modes_copied = true;
    self->wanted = false;
    relay_copy_size(&self->relay);
    update_relay(self);
    return true;
}

static void give_back(struct terminal *self) {
    if (holder != self)
        return;
    holder = NULL;
    modes_restore(&self->relay.modes, self->relay.keyboard.fd);
    turns_leave(TURN_KEYS);
    update_relay(self);
}

static void on_keyboard(void *owner) {
    struct terminal *self = owner;
    if (relay_read_keys(&self->relay))
        self->stops_alone = false;
}

static void on_resized(uv_signal_t *handle, int signal) {
    struct terminal *self = handle->data;
    relay_copy_size(&self->relay);
    // The kernel tells only its terminal's foreground.
    if (holder != self)
        channel_tell(self->channel, MESSAGE_SIGNAL, SIGWINCH, 0);
}

// Ctrl-Z comes as a signal while no command has the keys. The loop may be blocked on a pager that
// has just stopped, so this doesn't wait for it.
static void on_suspended(int signal) {
    int saved = errno;
    if (holder) {
        holder->stops_alone = true;
        channel_interject(holder->channel, MESSAGE_SIGNAL, SIGTSTP);
    } else {
        for (struct terminal *self = attached; self; self = self->next)
            channel_interject(self->channel, MESSAGE_SIGNAL, SIGTSTP);
        stopping_send(getpid(), SIGTSTP);
        for (struct terminal *self = attached; self; self = self->next) {
            channel_interject(self->channel, MESSAGE_SIGNAL, SIGCONT);
            self->was_suspended = true;
        }
    }
    errno = saved;
}

// The kernel tells of a resize only the job that has the terminal.
static void catch_up_on_size(struct terminal *self) {
    if (relay_copy_size(&self->relay))
        channel_tell(self->channel, MESSAGE_SIGNAL, SIGWINCH, 0);
}

// While pcsh was stopped, the shell reset the terminal's modes.
static void on_continued(uv_signal_t *handle, int signal) {
    struct terminal *self = handle->data;
    if (holder == self) {
        give_back(self);
        self->wanted = !take(self);
    } else {
        catch_up_on_size(self);
    }
}

static void pause_all(bool now_paused) {
    paused = now_paused;
    for (struct terminal *self = attached; self; self = self->next) {
        channel_tell(self->channel, MESSAGE_HOLD, paused, HOLD_FOR_TERMINAL);
        // The question gets the terminal as the user had it, whatever happens to the command.
        if (asking)
            relay_show_last_output(&self->relay, 0);
        self->wanted |= paused && holder == self;
        if (paused) {
            give_back(self);
        } else if (self->wanted && take(self)) {
            channel_tell(self->channel, MESSAGE_RESUME, true, 0);
            relay_ask_for_redraw(&self->relay);
        }
        update_relay(self);
    }
}

static void heed_questions(void) {
    if (!asking && paused != turns_is_question_up())
        pause_all(!paused);
}

static void on_master(void *owner) {
    struct terminal *self = owner;
    if (self->relay.key_count)
        relay_pass_keys(&self->relay);
    heed_questions();
    if (!paused && !self->relay.screen.size)
        relay_show_output(&self->relay);
}

static void on_screen(void *owner) {
    struct terminal *self = owner;
    heed_questions();
    if (!paused)
        relay_catch_up(&self->relay);
}

// A command that polls before it reads never asks for the terminal. Keys that nobody else takes
// are for it. This also notices `fg`, which sends no signal to a job that runs.
static void on_tick(uv_timer_t *handle) {
    struct terminal *self = handle->data;
    heed_questions();
    if (holder == self)
        relay_make_raw(&self->relay);
    if (holder == self || !self->relay.keyboard.handle) {
        relay_pass_hangup(&self->relay);
        return;
    }
    bool is_in_foreground = modes_in_foreground(self->relay.keyboard.fd);
    if (is_in_foreground && self->was_in_background)
        catch_up_on_size(self);
    self->was_in_background = !is_in_foreground;
    // The news of its stop must come before it has the keys again.
    if (self->was_suspended) {
        self->was_suspended = false;
        return;
    }
    bool keys_waiting = self->relay.is_stdin && modes_line_waits(self->relay.keyboard.fd);
    bool wanted = self->wanted || (self->relay.is_stdin && self->relay.is_stdout) ||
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

void terminal_attach(struct terminal *self, uv_loop_t *loop, int master) {
    fd_set_nonblocking(master);
    if (watch_open(&self->relay.master, loop, master, on_master, self) < 0)
        return;
    if (screen_open(&self->relay.screen, loop, on_screen, self) < 0) {
        screen_close(&self->relay.screen);
        watch_close(&self->relay.master);
        return;
    }
    self->next = attached;
    attached = self;
    int keyboard = relay_open_keyboard(&self->relay);
    if (keyboard >= 0)
        watch_open(&self->relay.keyboard, loop, keyboard, on_keyboard, self);
    self->resized = on_signal(self, loop, SIGWINCH, on_resized);
    self->continued = on_signal(self, loop, SIGCONT, on_continued);
    stopping_catch(on_suspended);
    if ((self->ticker = malloc(sizeof *self->ticker))) {
        uv_timer_init(loop, self->ticker);
        self->ticker->data = self;
        uv_timer_start(self->ticker, on_tick, TICK_MS, TICK_MS);
    }
    self->was_in_background = !modes_in_foreground(keyboard);
    update_relay(self);
    if (self->wanted)
        take(self);
}

void terminal_command_stopped(struct terminal *self, int signal) {
    if (!self->relay.master.handle)
        return;
    bool needs_terminal = signal == SIGTTIN || signal == SIGTTOU;
    bool had_terminal = holder == self;
    if (!needs_terminal && !had_terminal)
        return;
    if (!self->relay.keyboard.handle) {
        // There are no keys to wait for.
        channel_tell(self->channel, MESSAGE_RESUME, true, 0);
        return;
    }
    if (!needs_terminal || !modes_in_foreground(self->relay.keyboard.fd)) {
        relay_show_last_output(&self->relay, needs_terminal ? 0 : STOPPING_MS);
        give_back(self);
        // The user's shell sees its job stop. A TSTP from elsewhere was for pcsh alone.
        pid_t whom = self->stops_alone && !needs_terminal ? getpid() : 0;
        self->stops_alone = false;
        stopping_send(whom, needs_terminal ? signal : SIGTSTP);
    }
    bool taken = take(self);
    self->wanted = !taken;
    if (taken || !needs_terminal)
        channel_tell(self->channel, MESSAGE_RESUME, taken, 0);
}

void terminal_close(struct terminal *self) {
    if (!self->relay.master.handle)
        return;
    // The last output waits for the answer to another's question, unless a signal comes.
    heed_questions();
    while (!asking && paused &&
           (self->relay.screen.size || fd_available(self->relay.master.fd) > 0) &&
           poll(NULL, 0, TICK_MS) == 0)
        heed_questions();
    relay_show_last_output(&self->relay, 0);
    give_back(self);
    struct terminal **link = &attached;
    while (*link != self)
        link = &(*link)->next;
    *link = self->next;
    if (!attached)
        stopping_catch(SIG_DFL);
    // With no tick left, the end of another's question would go unnoticed.
    paused = paused && (asking || attached);
    watch_close(&self->relay.master);
    watch_close(&self->relay.keyboard);
    screen_close(&self->relay.screen);
    watch_dispose_handle(self->resized);
    watch_dispose_handle(self->continued);
    watch_dispose_handle(self->ticker);
}

bool terminal_begin_question(int keyboard) {
    if (!asking && turns_take(TURN_QUESTION)) {
        asking = true;
        pause_all(true);
    }
    if (!asking || !turns_take(TURN_KEYS))
        return false;
    questions_keyboard = keyboard;
    if (modes_save(&before_question, keyboard))
        modes_make_raw(&before_question, keyboard);
    return true;
}

void terminal_end_question(int keyboard) {
    if (!asking)
        return;
    asking = false;
    modes_restore(&before_question, keyboard);
    turns_leave(TURN_KEYS);
    turns_leave(TURN_QUESTION);
    pause_all(false);
}
