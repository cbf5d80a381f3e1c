// Decides who has the user's terminal: one command, a question of pcsh's, or the shell.
//
// pcsh takes the user's terminal (raw mode, and every key) at once when the command has it for both
// stdin and stdout. Otherwise the command starts in its own terminal's background, and pcsh takes
// the user's only when the command asks for it, so that `pcsh run -- git log | less` works.
#pragma once

#include "exec/relay.h"

#include <stdbool.h>

struct terminal {
    struct terminal *next; // among those that are attached
    int channel;           // to the supervisor; borrowed
    struct relay relay;
    uv_signal_t *resized, *continued;
    uv_timer_t *ticker;
    bool wanted; // whether the command waits for the terminal
    bool keys_were_waiting, was_in_background;
    volatile sig_atomic_t was_suspended, stops_alone;
};

// Looks for a terminal among the command's three streams, and tells the worker its modes. Returns
// whether the command starts in the foreground.
bool terminal_prepare(struct terminal *self, const int streams[3], int channel);

// Starts the relay, and takes over `master`.
void terminal_attach(struct terminal *self, uv_loop_t *loop, int master);

// The command was stopped by `signal`: hand it the terminal, or stop pcsh with it.
void terminal_command_stopped(struct terminal *self, int signal);

// Shows the last output, and gives the terminal back as it was. Harmless if never attached.
void terminal_close(struct terminal *self);

// While pcsh asks the user something, no command gets a key or draws on the screen. Call it until
// it succeeds: another pcsh may have the terminal. `keyboard` is then raw.
bool terminal_begin_question(int keyboard);

// Also after a beginning that has not succeeded.
void terminal_end_question(int keyboard);

// Puts the user's modes back, for an exit that closes nothing. A signal handler may call it.
void terminal_abandon(void);
