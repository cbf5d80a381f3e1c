// This process's own descriptors, with what only Linux tells of them.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct descriptor_name {
    char text[32];
};

// A path that leads to the very file, whatever has become of its own name.
struct descriptor_name descriptor_name(int fd);

// The file's present path.
int descriptor_path(int fd, char *path, size_t room);

bool descriptor_same_file(int one, int other);
bool descriptor_same_mount(int one, int other);

// Writes all of a file's bytes to another, and returns how many they were.
off_t descriptor_copy(int to, int from);
