// What a build is made of. parts_linux.c or parts_portable.c has this, and the executor's
// `step_tables`.
#pragma once

// Runs a helper mode of the binary and never returns, or returns if `argv` names none.
void parts_run_helper(int argc, char **argv);
