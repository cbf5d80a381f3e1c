// C's standard streams give up on a descriptor that is non-blocking, and any process that shares
// one can make it so, as Node does.
#pragma once

// Replaces them with streams that wait. Call it before any is used.
int patient_io_install(void);
