#include "portable/processes.h"

#ifdef __APPLE__

#include <libproc.h>
#include <stdlib.h>
#include <sys/proc.h>
#include <unistd.h>

// Room for those that start between counting and listing.
enum { SPARE = 256 };

struct process *processes_list(size_t *count) {
    int room = proc_listallpids(NULL, 0) + SPARE;
    pid_t *pids = calloc((size_t)room, sizeof *pids);
    struct process *list = calloc((size_t)room, sizeof *list);
    int listed = pids && list ? proc_listallpids(pids, room * (int)sizeof *pids) : 0;
    *count = 0;
    for (int i = 0; i < listed; i++) {
        struct proc_bsdinfo info;
        if (proc_pidinfo(pids[i], PROC_PIDTBSDINFO, 0, &info, sizeof info) != sizeof info ||
            info.pbi_status == SZOMB)
            continue;
        list[(*count)++] = (struct process){
            .pid = pids[i],
            .parent = (pid_t)info.pbi_ppid,
            .session = getsid(pids[i]),
            .started = info.pbi_start_tvsec * 1000000 + info.pbi_start_tvusec,
        };
    }
    free(pids);
    return list;
}

#endif
