#include "broker/zones.h"

#include "exec/fd.h"
#include "exec/platform.h"
#include "linux/descriptors.h"
#include "linux/mounts.h"
#include "linux/resolve.h"
#include "match/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char *const kind_names[] = {"free", "own", "hidden", "shown", NULL};

static struct zone *zones;
static size_t zone_count;

// Where a link in the image has put a path of the host's.
static struct alias {
    char *inside;
    const char *path;
} * aliases;
static size_t alias_count;

const struct zone *zone_of(const char *path) {
    const struct zone *best = NULL;
    for (const struct zone *zone = zones; zone < zones + zone_count; zone++)
        if ((!best || zone->length >= best->length) &&
            path_has_prefix(path, zone->path, zone->length))
            best = zone;
    return best;
}

int zone_spell_as_host(char *path, size_t room) {
    const struct alias *best = NULL;
    for (const struct alias *alias = aliases; alias < aliases + alias_count; alias++)
        if (path_within(path, alias->inside) &&
            (!best || strlen(alias->inside) > strlen(best->inside)))
            best = alias;
    if (!best)
        return 0;
    const char *rest = path + strlen(best->inside);
    size_t length = strlen(best->path);
    if (length + strlen(rest) >= room)
        return -1;
    memmove(path + length, rest, strlen(rest) + 1);
    memcpy(path, best->path, length);
    return 0;
}

bool zone_any_beneath(const char *folder) {
    for (const struct zone *zone = zones; zone < zones + zone_count; zone++)
        if (path_within(zone->path, folder))
            return true;
    return false;
}

static int add(struct zone zone) {
    struct zone *grown = realloc(zones, (zone_count + 1) * sizeof *grown);
    if (!grown)
        return -1;
    zones = grown;
    zone.length = path_prefix_length(zone.path);
    zones[zone_count++] = zone;
    return 0;
}

// zones [KIND PATH]...: replaces all zones. Of two at one path, the later holds. The kind
// "awaited" is hidden too.
static int step_zones(struct worker *worker, char **args) {
    while (zone_count > 0)
        fd_close(&zones[--zone_count].twin);
    while (alias_count > 0)
        free(aliases[--alias_count].inside);
    for (; args[0] && args[1]; args += 2) {
        struct zone zone = {.path = args[1], .is_awaited = !strcmp(args[0], "awaited"), .twin = -1};
        const char *kind = zone.is_awaited ? "hidden" : args[0];
        while (kind_names[zone.kind] && strcmp(kind_names[zone.kind], kind) != 0)
            zone.kind++;
        errno = EPROTO;
        if (!kind_names[zone.kind] || add(zone) < 0)
            return -1;
    }
    return 0;
}

static int locate(const char *path) {
    char inside[PATH_MAX];
    if (platform_has_no_links(path))
        return 0;
    // Never in /proc, where the broker may open what the command may not.
    SCOPED_FD int root = resolve_exact(AT_FDCWD, "/");
    SCOPED_FD int found = resolve_in_root(root, path);
    if (found < 0 || descriptor_path(found, inside, sizeof inside) < 0)
        return -1;
    if (strcmp(inside, path) == 0)
        return 0;
    struct alias *grown = realloc(aliases, (alias_count + 1) * sizeof *grown);
    if (!grown)
        return -1;
    aliases = grown;
    aliases[alias_count] = (struct alias){strdup(inside), path};
    if (!aliases[alias_count].inside)
        return -1;
    alias_count++;
    return 0;
}

// locate [PATH]...: after `zones`, has what links have put elsewhere spelled as on the host.
static int step_locate(struct worker *worker, char **args) {
    for (; *args; args++)
        if (locate(*args) < 0 && errno == ENOMEM)
            return -1;
    return 0;
}

// brokered FOLDER: after `enter`, makes a read-only share a zone that the broker writes.
static int step_brokered(struct worker *worker, char **args) {
    struct zone zone = {.kind = ZONE_BROKERED, .path = args[0], .twin = mounts_open_host(args[0])};
    return zone.twin < 0 || locate(zone.path) < 0 ? -1 : add(zone);
}

const struct step zone_steps[] = {
    {"zones", 0, step_zones},
    {"locate", 0, step_locate},
    {"brokered", 1, step_brokered},
    {0},
};
