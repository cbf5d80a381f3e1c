#pragma once

// Says on the console, or on stderr, what failed and why, and exits.
_Noreturn void give_up(const char *what);
