// Finds a supervisor's descendants on a system where it can't adopt orphans.
#pragma once

// Signals what is in this process's session, what was signalled before, and all their descendants.
// That misses only a process that had both left the session and lost its parent. Returns how many
// took the signal.
int process_tree_signal(int signal);
