#include "bind/heap.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#if defined __SANITIZE_ADDRESS__ || !defined MAP_POPULATE
enum { REGION_SIZE = 0, REGION_FLAGS = 0 };
#else
enum { REGION_SIZE = 544 << 10, REGION_FLAGS = MAP_POPULATE };
#endif
enum { GRAIN = 16, LARGEST = 32 << 10 };

static char *region;
static size_t used;
// Freed blocks, by size. Each holds the address of the next.
static void *spare[LARGEST / GRAIN + 1];

static size_t grains(size_t size) {
    return (size + GRAIN - 1) / GRAIN;
}

static bool is_ours(const void *block) {
    return region && (uintptr_t)block >= (uintptr_t)region &&
           (uintptr_t)block < (uintptr_t)region + REGION_SIZE;
}

static void *take(size_t size) {
    if (!region && REGION_SIZE > 0) {
        int flags = MAP_PRIVATE | MAP_ANON | REGION_FLAGS;
        region = mmap(NULL, REGION_SIZE, PROT_READ | PROT_WRITE, flags, -1, 0);
        used = region == MAP_FAILED ? REGION_SIZE : 0;
    }
    void *block = size <= LARGEST ? spare[grains(size)] : NULL;
    if (block) {
        spare[grains(size)] = *(void **)block;
    } else if (size <= LARGEST && used + size <= REGION_SIZE) {
        block = region + used;
        used += grains(size) * GRAIN;
    }
    return block ? block : malloc(size);
}

void *heap_allocate(void *unused, void *block, size_t old_size, size_t size) {
    if (!block)
        return size ? take(size) : NULL;
    if (!is_ours(block) && size > 0)
        return realloc(block, size);
    if (!is_ours(block)) {
        free(block);
        return NULL;
    }
    if (grains(size) == grains(old_size))
        return block;
    void *moved = size ? take(size) : NULL;
    if (size && !moved)
        return NULL;
    if (moved)
        memcpy(moved, block, size < old_size ? size : old_size);
    *(void **)block = spare[grains(old_size)];
    spare[grains(old_size)] = block;
    return moved;
}

void heap_hide_from_forks(bool hidden) {
#ifdef MADV_DONTFORK
    if (region)
        madvise(region, REGION_SIZE, hidden ? MADV_DONTFORK : MADV_DOFORK);
#endif
}
