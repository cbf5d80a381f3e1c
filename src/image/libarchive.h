// libarchive, loaded on first use: linking it would cost every start of pcsh 3 ms.
#pragma once

#include <archive.h>
#include <archive_entry.h>

// clang-format off
#define LIBARCHIVE_FUNCTIONS(EACH) \
    EACH(errno) EACH(error_string) EACH(filter_bytes) \
    EACH(read_new) EACH(read_open_fd) EACH(read_next_header) EACH(read_data_block) \
    EACH(read_support_filter_bzip2) EACH(read_support_filter_gzip) \
    EACH(read_support_filter_xz) EACH(read_support_filter_zstd) \
    EACH(read_support_format_empty) EACH(read_support_format_tar) \
    EACH(write_disk_new) EACH(write_disk_set_options) EACH(write_header) \
    EACH(write_data_block) EACH(write_finish_entry) EACH(write_close) \
    EACH(entry_pathname) EACH(entry_hardlink) EACH(entry_filetype) EACH(entry_size) \
    EACH(entry_uid) EACH(entry_gid) EACH(entry_set_uid) EACH(entry_set_gid) EACH(entry_set_size) \
    EACH(entry_perm) EACH(entry_mtime) EACH(entry_mtime_nsec) \
    EACH(entry_xattr_reset) EACH(entry_xattr_next) EACH(entry_xattr_clear) \
    EACH(entry_xattr_add_entry) EACH(entry_clone) EACH(entry_free)
// clang-format on

#define LIBARCHIVE_FIELD(name) __typeof__(archive_##name) *archive_##name;

extern struct libarchive { LIBARCHIVE_FUNCTIONS(LIBARCHIVE_FIELD) } lib;

// Fills in `lib`. Returns NULL, or why it could not.
const char *libarchive_load(void);
