// A file that is shared by itself is a mount, which nothing can be renamed over. Yet that is how
// editors and git save.
#pragma once

#include "broker/entry.h"

// Whether `from` is a plain file in the sandbox's own folder around `to`.
bool overwrite_takes(const struct call *call, const struct entry *from, const struct entry *to);

// Whether, besides, `to` is such a file.
bool overwrite_fits(const struct call *call, const struct entry *from, const struct entry *to);

// Copies the one into the other and removes it, with the caller's own rights.
long overwrite(const struct call *call, const struct entry *from, const struct entry *to);
