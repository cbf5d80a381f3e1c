// Finds an entry of a brokered zone on the writable mount. No rule is looked at: that is the
// guard's job. Opening fails with ENTRY_CHANGED if the tree has changed since the entry was found.
#pragma once

#include "broker/entry.h"

// Opens the entry itself as its `twin`.
int twin_open_file(struct entry *entry);

// Opens the entry's folder as its `twin`.
int twin_open_folder(struct entry *entry);

// Returns the folder that has the entry's name now.
int twin_find_folder(const struct entry *entry);

// Removes a file that was just made, if it still has the entry's name.
void twin_take_back(struct entry *entry, int file);
