// Moves keys and output between the user's terminal and one command's own.
#pragma once

#include "exec/modes.h"
#include "exec/screen.h"

#include <stdbool.h>

struct relay {
    struct screen screen;
    struct watch keyboard, master;
    struct modes modes;
    bool is_stdin, is_stdout;
    bool has_keys, is_paused;  // call relay_update after a change
    bool is_ending;            // whether the command was told to end; a stalled screen is then left
    bool modes_copied;         // whether the command's terminal has the user's modes
    tcflag_t first_line_modes; // what it began with
    char keys[4096];
    size_t key_count;
};

// Returns -1 if the user's terminal has no keys for pcsh, as after `setsid`.
int relay_open_keyboard(const struct relay *self);

// Waits for whatever can be moved now.
void relay_update(struct relay *self);

// Returns whether it has changed.
bool relay_copy_size(struct relay *self);

// For a full-screen program, after something else was shown.
void relay_ask_for_redraw(struct relay *self);

// Makes the user's terminal raw, and keeps what was typed ahead for the command.
void relay_make_raw(struct relay *self);

// Returns whether there were any.
bool relay_read_keys(struct relay *self);

void relay_pass_keys(struct relay *self);

// Ends the command's input if the user's terminal can give none.
void relay_pass_hangup(struct relay *self);

// Shows one read's worth. Returns whether there was any.
bool relay_show_output(struct relay *self);

// Goes on after the screen has had no room.
void relay_catch_up(struct relay *self);

// Shows all that comes until the command has been silent for that long, and blocks meanwhile.
void relay_show_last_output(struct relay *self, int silence_ms);
