// The signals that a started program begins with.
#pragma once

// For a child that has every signal blocked, just before its exec: leaves none caught, ignored or
// blocked.
void signals_reset(void);

// Does most of that ahead of a fork, in a process that blocks every signal but SIGCHLD. From then
// on neither it nor a fork of it may catch or ignore any other.
void signals_prepare_reset(void);
