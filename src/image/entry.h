// Writes one entry of a layer's archive beneath the process's root.
#pragma once

#include "image/libarchive.h"

#include <stdbool.h>

struct unpacking {
    struct archive *reader, *writer;
    int layer;                  // the folder that gets the files
    int64_t last_uid, last_gid; // a file with a higher id becomes root's
    bool ended;                 // the archive stops short, but after a whole file
    bool has_left_out_device;
    int64_t folders_behind_links; // made, although no entry's name tells of them
    const char *problem;          // libarchive's words for a failure, where errno says too little
    void (*on_progress)(struct unpacking *self);
};

// Fails with EBADMSG if the archive is at fault.
int entry_write(struct unpacking *self, struct archive_entry *entry);

// Takes errno and `problem` from the reader or the writer, and returns -1.
int entry_fail(struct unpacking *self, struct archive *archive);
