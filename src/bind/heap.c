#include "bind/heap.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifndef MAP_POPULATE
#define MAP_POPULATE 0
#endif

// AddressSanitizer sees only what comes from malloc.
#ifdef __SANITIZE_ADDRESS__
enum { LARGEST_SMALL = 0 };
#else
enum { LARGEST_SMALL = 1024 };
#endif
enum { GRAIN = 16, SLAB = 64 * 1024 };

struct spare {
    struct spare *next;
};

static struct spare *spares[LARGEST_SMALL / GRAIN + 1];
static char *slab;
static size_t slab_left;

static size_t grains(size_t size) {
    return (size + GRAIN - 1) / GRAIN;
}

static void *take(size_t size) {
    if (size > LARGEST_SMALL)
        return malloc(size);
    struct spare *spare = spares[grains(size)];
    if (spare) {
        spares[grains(size)] = spare->next;
        return spare;
    }
    size = grains(size) * GRAIN;
    if (size > slab_left) {
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
        char *fresh = mmap(NULL, SLAB, PROT_READ | PROT_WRITE, flags, -1, 0);
        if (fresh == MAP_FAILED)
            return NULL;
        slab = fresh;
        slab_left = SLAB;
    }
    slab_left -= size;
    return slab + slab_left;
}

static void give_back(void *block, size_t size) {
    if (size > LARGEST_SMALL) {
        free(block);
        return;
    }
    struct spare *spare = block;
    spare->next = spares[grains(size)];
    spares[grains(size)] = spare;
}

void *heap_allocate(void *unused, void *block, size_t old_size, size_t size) {
    if (!block)
        return size ? take(size) : NULL;
    if (size > LARGEST_SMALL && old_size > LARGEST_SMALL)
        return realloc(block, size);
    void *moved = size ? take(size) : NULL;
    if (moved)
        memcpy(moved, block, size < old_size ? size : old_size);
    if (moved || !size)
        give_back(block, old_size);
    return moved;
}
