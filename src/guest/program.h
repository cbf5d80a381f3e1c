// One static program that stands on both sides of a VM's wall: beside QEMU in the sandbox, and as
// the guest's first process.
#pragma once

// Starts QEMU with these words, and serves runs until it ends.
int outside_main(char **qemu, int detach);

// Sets the guest up, and serves runs.
_Noreturn void init_main(void);

// Brings up the guest's interfaces, for QEMU's user-mode network.
void network_set_up(void);

// Serves one run, whose frames come on this connection.
_Noreturn void run_serve(int given);
