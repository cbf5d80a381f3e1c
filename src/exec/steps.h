// A step is one operation that a worker carries out: a name, and arguments that are strings. Lua
// decides on the list; a worker runs it in order, and stops at the first that fails.
//
// On the wire a step is its number of words in decimal, then the words, each ended by NUL. A `?`
// before the name marks a step that may fail, though not for lack of disk space.
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <string.h>
#include <termios.h>

struct message;
struct worker;

enum { ATTENDANT_EVENTS = 4 };

// Serves a command from its supervisor's loop.
struct attendant {
    void (*begin)(void); // once the command has been spawned
    // Fills in what to wait on. While `paused`, it must take on nothing that needs pcsh's answer.
    void (*watch)(struct pollfd events[ATTENDANT_EVENTS], bool paused);
    void (*serve)(const struct pollfd events[ATTENDANT_EVENTS]);
    void (*take_answer)(struct worker *worker, struct message *answer);
    void (*lose_channel)(void);
};

struct worker {
    int channel;
    int streams[3];              // the command's stdin, stdout and stderr, or -1
    bool foreground;             // whether the command starts in its terminal's foreground
    const struct termios *modes; // for that terminal; optional
    bool supervised;             // true in the process that `spawn` made
    int scratch_parent; // with scratch_name: what the supervisor removes when the command ends
    const char *scratch_name;
    int lease;                         // what the supervisor closes once it has no children, or -1
    const struct attendant *attendant; // optional
    int steps_run;
    char *cursor, *end; // the steps that are left of the present message
    char detail[512];   // a failing step may say more than errno here
};

struct step {
    const char *name;
    int min_args;
    // `args` ends with NULL, and lasts as long as the process. Returns 0, or -1 with errno.
    int (*run)(struct worker *worker, char **args);
};

// All that a worker can do. The list ends with NULL, and each table with an empty entry.
extern const struct step *const step_tables[];

// Whether `word` is among the NULL-ended `words`.
static inline bool steps_has_word(char **words, const char *word) {
    for (; *words; words++)
        if (strcmp(*words, word) == 0)
            return true;
    return false;
}
