#include "bind/heap.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#if defined __SANITIZE_ADDRESS__ || !defined MADV_POPULATE_WRITE
enum { REGION_SIZE = 0, POPULATE = 0 };
#else
enum { REGION_SIZE = 1 << 20, POPULATE = MADV_POPULATE_WRITE };
#endif
enum { GRAIN = 16, LARGEST = 32 << 10, STRIDE = 64 << 10 };

static char *region;
static size_t used, mapped;
// Freed blocks, by size. Each holds the address of the next.
static void *spare[LARGEST / GRAIN + 1];

static size_t grains(size_t size) {
    return (size + GRAIN - 1) / GRAIN;
}

static bool is_ours(const void *block) {
    return region && (uintptr_t)block >= (uintptr_t)region &&
           (uintptr_t)block < (uintptr_t)region + REGION_SIZE;
}

// Pages are mapped many at a time, since a fault for each would cost more.
static bool make_room(size_t size) {
    enum { ACCESS = PROT_READ | PROT_WRITE, FLAGS = MAP_PRIVATE | MAP_ANON };
    if (used + size > REGION_SIZE)
        return false;
    if (!region && (region = mmap(NULL, REGION_SIZE, ACCESS, FLAGS, -1, 0)) == MAP_FAILED)
        abort();
    if (used + size > mapped) {
        madvise(region + mapped, STRIDE, POPULATE);
        mapped += STRIDE;
    }
    return true;
}

static void *take(size_t size) {
    void *block = size <= LARGEST ? spare[grains(size)] : NULL;
    if (block) {
        spare[grains(size)] = *(void **)block;
    } else if (size <= LARGEST && make_room(size)) {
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
