// Gives each folder the mode and the time of its last entry. libarchive goes by the order of names
// where a folder is listed twice, and sets the time too early where it was there already.
#pragma once

#include "image/libarchive.h"

int folders_note(const char *path, struct archive_entry *entry);

// Call it once the writer is closed.
void folders_finish(void);
