// Counts what unpacking puts on the disk, which can be far more than an archive lists.
#pragma once

#include "image/libarchive.h"

#include <stdint.h>

struct quota {
    int64_t max_bytes, max_entries;
    int64_t bytes, entries, linked_bytes;
};

// Before the entry is written.
void quota_count_entry(struct quota *quota, struct archive_entry *entry);

// After it is written. A link to a lower layer's file copies it. This only keeps the disk from
// filling before the exact count at the end.
void quota_count_link(struct quota *quota, struct archive_entry *entry);

// Measures the current folder. An overlay has copied in the lower layers' folders on the way to
// each entry, and each file that has got a hard link.
int quota_count_stored(struct quota *quota, void (*on_progress)(void *), void *context);

// Fails with EOVERFLOW past the entries, and ERANGE past the bytes.
int quota_check(const struct quota *quota);
