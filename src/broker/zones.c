#include "broker/zones.h"

#include "exec/fd.h"
#include "linux/descriptors.h"
#include "linux/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char *const kind_names[] = {"free", "own", "hidden", "shown", NULL};

static struct zone *zones;
static size_t zone_count;

static size_t length_of(const char *folder) {
    return folder[1] ? strlen(folder) : 0;
}

static bool starts_with(const char *path, const char *folder, size_t length) {
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}

bool zone_path_within(const char *path, const char *folder) {
    return starts_with(path, folder, length_of(folder));
}

const struct zone *zone_of(const char *path) {
    const struct zone *best = NULL;
    for (const struct zone *zone = zones; zone < zones + zone_count; zone++)
        if ((!best || zone->length >= best->length) && starts_with(path, zone->path, zone->length))
            best = zone;
    return best;
}

int zone_spell_as_host(char *path, size_t room) {
    for (const struct zone *zone = zones; zone < zones + zone_count; zone++) {
        if (!zone->inside || !zone_path_within(path, zone->inside))
            continue;
        const char *rest = path + strlen(zone->inside);
        if (zone->length + strlen(rest) >= room)
            return -1;
        memmove(path + zone->length, rest, strlen(rest) + 1);
        memcpy(path, zone->path, zone->length);
        break;
    }
    return 0;
}

bool zone_any_beneath(const char *folder) {
    for (const struct zone *zone = zones; zone < zones + zone_count; zone++)
        if (zone_path_within(zone->path, folder))
            return true;
    return false;
}

static int add(struct zone zone) {
    struct zone *grown = realloc(zones, (zone_count + 1) * sizeof *grown);
    if (!grown)
        return -1;
    zones = grown;
    zone.length = length_of(zone.path);
    zones[zone_count++] = zone;
    return 0;
}

// zones [KIND PATH]...: replaces all zones. Of two at one path, the later holds.
static int step_zones(struct worker *worker, char **args) {
    while (zone_count > 0) {
        fd_close(&zones[--zone_count].twin);
        free(zones[zone_count].inside);
    }
    for (; args[0] && args[1]; args += 2) {
        int kind = 0;
        while (kind_names[kind] && strcmp(kind_names[kind], args[0]) != 0)
            kind++;
        errno = EPROTO;
        if (!kind_names[kind] || add((struct zone){.kind = kind, .path = args[1], .twin = -1}) < 0)
            return -1;
    }
    return 0;
}

// brokered FOLDER: after `enter`, makes a read-only share a zone that the broker writes.
static int step_brokered(struct worker *worker, char **args) {
    char inside[PATH_MAX];
    struct zone zone = {.kind = ZONE_BROKERED, .path = args[0], .twin = mounts_open_host(args[0])};
    SCOPED_FD int share = open(args[0], O_PATH | O_CLOEXEC);
    if (zone.twin < 0 || share < 0 || descriptor_path(share, inside, sizeof inside) < 0 ||
        add(zone) < 0)
        return -1;
    zones[zone_count - 1].inside = strcmp(inside, zone.path) == 0 ? NULL : strdup(inside);
    return 0;
}

const struct step zone_steps[] = {
    {"zones", 0, step_zones},
    {"brokered", 1, step_brokered},
    {0},
};
