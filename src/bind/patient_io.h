// C's standard streams give up on a descriptor that is non-blocking, as a parent such as Node
// leaves the pipes that it shares.
#pragma once

// Replaces that stream with one that waits. Call it before the stream is used.
int patient_io_take_over(int fd);
