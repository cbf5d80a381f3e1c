#include "parts.h"

#include "broker/broker.h"
#include "broker/contents.h"
#include "broker/git_locks.h"
#include "broker/guard.h"
#include "broker/open_how.h"
#include "broker/questions.h"
#include "broker/unix_sockets.h"
#include "exec/basic_steps.h"
#include "image/unpack.h"
#include "keeper/keeper.h"
#include "keeper/lock.h"
#include "linux/confine.h"
#include "linux/covers.h"
#include "linux/launcher.h"
#include "linux/leases.h"
#include "linux/lower.h"
#include "linux/mounts.h"
#include "linux/namespaces.h"
#include "linux/overlay.h"
#include "net/link.h"
#include "net/resolver.h"
#include "vm/steps.h"

#include <stddef.h>

const struct step *const step_tables[] = {
    basic_steps,    mount_steps,  overlay_steps,     lower_steps,    namespace_steps,
    confine_steps,  keeper_steps, keeper_lock_steps, zone_steps,     question_steps,
    open_how_steps, guard_steps,  unix_socket_steps, broker_steps,   unpack_steps,
    resolver_steps, link_steps,   vm_steps,          launcher_steps, cover_steps,
    git_lock_steps, lease_steps,  contents_steps,    NULL,
};

void parts_run_helper(int argc, char **argv) {
    keeper_run_if_named(argc, argv);
}
