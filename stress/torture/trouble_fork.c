/* Forks while the other threads are in the middle of any call, perhaps under the mutex. */
#include "code.h"
#include "reader.h"
#include "timing.h"
#include "trouble.h"

#include <sys/wait.h>
#include <unistd.h>

#define CHILD_FOUND_NO_METHOD (CHILD_VIOLATION_STATUS - 1)

/* Only calls that start no thread: its callbacks would meet a ledger that is half written. */
static void expect_no_section_to_be_open(void)
{
    expect("mid_synchronize", mid_synchronize(world.registry, 0), MID_OK);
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
        expect_no_section_to_be_open();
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
