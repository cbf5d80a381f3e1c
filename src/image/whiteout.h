// The entries by which a layer deletes what the layers below it hold.
//
// The process's root is an overlay of all the layers, so removing a file there has the kernel
// record the deletion in its own form.
#pragma once

#include <stdbool.h>

// Whether `path`, which has no final slash, names such an entry.
bool whiteout_is(const char *path);

// Carries it out, and spares what the layer itself has made. `layer` is the overlay's upper folder.
int whiteout_apply(int layer, const char *path);
