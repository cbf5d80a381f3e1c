// Several pcsh processes in one job, as under `make -j`, take turns at their terminal.
#pragma once

#include <stdbool.h>

enum turn {
    TURN_KEYS,     // to read the keys; commands share it
    TURN_MODES,    // to change the terminal's modes, and to put them back
    TURN_QUESTION, // to ask the user; whoever has the keys gives them up
};

// Fails only if another process has it. A terminal that can't be locked is everybody's.
bool turns_take(enum turn turn);

// Fails only if another process has taken it.
bool turns_share(enum turn turn);

void turns_leave(enum turn turn);

bool turns_is_anothers(enum turn turn);

// Whether another process asks the user something, in whichever job has the terminal.
bool turns_is_question_up(void);
