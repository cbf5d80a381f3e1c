// Starts Lua, with the embedded modules and the C libraries ready to be required.
#pragma once

// Calls the function that `module` returns with the arguments as an array. Returns that function's
// integer result, or -1 after printing an error.
int interpreter_run(const char *module, int argc, char **argv);
