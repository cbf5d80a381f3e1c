// The modes of the user's terminal, which pcsh changes while a command has the keys.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <termios.h>

struct modes {
    struct termios saved;
    bool are_changed; // whether `saved` must be put back
    bool has_raw_output;
};

bool modes_in_foreground(int terminal);

// Whether a whole line, or a Ctrl-D, has been typed and not read.
bool modes_line_waits(int terminal);

// The terminal's as the user had them, also while this or another run has made it raw.
int modes_find_users(int terminal, bool is_held, struct termios *found);

// Saves them, and takes the turn to change them. Where another pcsh has made the terminal raw, they
// are that one's to put back.
bool modes_save(struct modes *self, int terminal);

// Reads the lines that wait as the keys that made them, since going raw turns a Ctrl-D into NUL.
size_t modes_read_lines(const struct modes *self, int terminal, char *keys, size_t room);

// All but the output.
void modes_make_raw(const struct modes *self, int terminal);

// Other programs write plain newlines here too, so keep that as short as can be.
void modes_set_raw_output(struct modes *self, int terminal, bool is_raw);

void modes_restore(struct modes *self, int terminal);
