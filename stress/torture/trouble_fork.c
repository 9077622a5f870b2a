/* Forks while the other threads are in the middle of any call, perhaps under the mutex. */
#include "agent.h"
#include "code.h"
#include "reader.h"
#include "timing.h"
#include "trouble.h"

#include <sys/wait.h>
#include <unistd.h>

#define CHILD_FOUND_NO_METHOD (CHILD_VIOLATION_STATUS - 1)

static void expect_refusals(const struct frame *frame)
{
    mid_registry *registry = world.registry;
    mid_agent agent = recall(&seats[0].agent);
    mid_loader loader;
    mid_stats stats;
    mid_grace grace = 0;
    expect("mid_loader_register", mid_loader_register(registry, NULL, &loader), MID_E_FORKED);
    expect("mid_method_retire", mid_method_retire(registry, frame->id), MID_E_FORKED);
    expect("mid_pin", mid_pin(registry, agent, frame->id), MID_E_FORKED);
    expect("mid_registry_stats", mid_registry_stats(registry, &stats, sizeof stats), MID_E_FORKED);
    expect("mid_synchronize", mid_synchronize(registry, 0), MID_E_FORKED);
    expect("mid_synchronize_start", mid_synchronize_start(registry, &grace), MID_E_FORKED);
    expect("mid_synchronize_poll", mid_synchronize_poll(registry, grace), MID_E_FORKED);
    expect("mid_agent_detach", mid_agent_detach(registry, agent), MID_E_FORKED);
    expect("mid_registry_destroy", mid_registry_destroy(registry), MID_E_FORKED);
}

static void unload_in_child(const struct frame *frame)
{
    mid_status status = mid_class_unload(world.registry, recall(&ledger_block(frame->key)->klass));
    if (status != MID_E_UNLOADED)
        expect("mid_class_unload", status, MID_OK);
    note_once(&ledger_method(frame->key)->ending_at, ledger_tick());
    note_once(&ledger_method(frame->key)->ended_at, ledger_tick());
    resolve_copy(frame->id, frame->key);
}

static _Noreturn void run_child(struct random *random)
{
    violations_end_child();
    alarm(options.patience);
    read_some(random);
    struct frame frame;
    if (code_pick_running(random, &frame)) {
        expect_refusals(&frame);
        unload_in_child(&frame);
        end_child(0);
    }
    end_child(CHILD_FOUND_NO_METHOD);
}

void fork_child(struct random *random)
{
    nap(random_below(random, 10000));
    struct random childs_random = {random_word(random)};
    pid_t child = fork();
    require(child < 0 ? errno : 0, "fork");
    if (child == 0)
        run_child(&childs_random);

    int status;
    require(waitpid(child, &status, 0) < 0 ? errno : 0, "wait for a child");
    int kind = WEXITSTATUS(status) - CHILD_VIOLATION_STATUS;
    if (WIFSIGNALED(status))
        violated(WTERMSIG(status) == SIGALRM ? HANG : FAULT, "a forked child was killed", "");
    else if (kind >= 0 && kind < VIOLATION_KINDS)
        violated((enum violation_kind)kind, "in a forked child", "");
    else if (WEXITSTATUS(status) == 0)
        count(FORKS, 1);
    else if (WEXITSTATUS(status) != CHILD_FOUND_NO_METHOD)
        violated(FAULT, "a forked child failed", "");
}
