#include "reclaim/callbacks.h"

#include "base/clock.h"

void midp_callbacks_init(struct callbacks *callbacks, struct holds *holds, mid_registry *registry,
                         const mid_registry_options *options)
{
    callbacks->holds = holds;
    callbacks->lock = holds->runtime->lock;
    callbacks->registry = registry;
    callbacks->on_metadata_free = options->on_metadata_free;
    callbacks->context = options->context;
    CDS_INIT_LIST_HEAD(&callbacks->to_notice);
    CDS_INIT_LIST_HEAD(&callbacks->noticing);
    CDS_INIT_LIST_HEAD(&callbacks->noticed);
    CDS_INIT_LIST_HEAD(&callbacks->to_announce);
    CDS_INIT_LIST_HEAD(&callbacks->announcing);
    CDS_INIT_LIST_HEAD(&callbacks->answered);
    midp_condition_init(&callbacks->may_announce);
    midp_condition_init(&callbacks->ended);
}

void midp_callbacks_destroy(struct callbacks *callbacks)
{
    midp_condition_destroy(&callbacks->may_announce);
    midp_condition_destroy(&callbacks->ended);
}

static void put_back(struct cds_list_head *batch, struct cds_list_head *work)
{
    list_append_all(work, batch);
    list_append_all(batch, work);
}

void midp_callbacks_recover(struct callbacks *callbacks)
{
    const struct klass *last = atomic_load_explicit(&callbacks->last_begun, memory_order_relaxed);
    for (struct klass *klass = NULL; klass != last;) {
        klass = first_class(&callbacks->noticing);
        list_move_to_end(&klass->link, &callbacks->noticed);
    }
    atomic_store_explicit(&callbacks->last_begun, NULL, memory_order_relaxed);
    put_back(&callbacks->noticing, &callbacks->to_notice);
    put_back(&callbacks->announcing, &callbacks->to_announce);
    role_leave(&callbacks->noticer);
    role_leave(&callbacks->announcer);
    callbacks->called_agent = MID_NO_AGENT;
    midp_condition_init(&callbacks->may_announce);
    midp_condition_init(&callbacks->ended);
}

void midp_queue_notices(struct callbacks *callbacks, struct cds_list_head *classes)
{
    bool is_wanted =
        callbacks->on_metadata_free || callbacks->holds->runtime->counts.last_notices_due > 0;
    list_append_all(classes, is_wanted ? &callbacks->to_notice : &callbacks->noticed);
}

void midp_queue_announcements(struct callbacks *callbacks, struct cds_list_head *blocks)
{
    bool is_wanted = agents_with_callbacks(callbacks->holds->agents) != 0;
    list_append_all(blocks, is_wanted ? &callbacks->to_announce : &callbacks->answered);
    if (announcements_are_due(callbacks))
        midp_condition_wake_all(&callbacks->may_announce);
}

void midp_callbacks_pause(struct callbacks *callbacks)
{
    callbacks->paused = true;
    while (role_is_taken(&callbacks->noticer) || role_is_taken(&callbacks->announcer))
        midp_condition_wait(&callbacks->ended, callbacks->lock);
}

void midp_callbacks_resume(struct callbacks *callbacks)
{
    callbacks->paused = false;
    midp_condition_wake_all(&callbacks->may_announce);
}

static bool begin_batch(struct callbacks *callbacks, struct role *role, struct cds_list_head *work,
                        struct cds_list_head *batch)
{
    if (callbacks->paused || cds_list_empty(work) || role_is_taken(role))
        return false;
    role_take(role);
    list_append_all(work, batch);
    return true;
}

/* At the last notice, so that LeakSanitizer reports a cookie that the runtime forgets to free. */
static void let_go_of_cookie(struct klass *klass)
{
    if (klass->awaits_last_notice || !klass->view.on_names_free)
        klass->cookie_root = NULL;
}

static void give_notice(const struct callbacks *callbacks, struct klass *klass)
{
    void *cookie = class_cookie(&klass->view);
    let_go_of_cookie(klass);
    if (klass->awaits_last_notice)
        klass->view.on_names_free(NULL, class_value(klass), cookie);
    else if (callbacks->on_metadata_free)
        callbacks->on_metadata_free(callbacks->context, class_value(klass), cookie);
}

static void end_notice(struct callbacks *callbacks, struct klass *klass)
{
    cds_list_del_init(&klass->link);
    let_go_of_cookie(klass);
    callbacks->noticed_bytes += class_bytes(klass);
    midp_class_put(callbacks->holds->runtime, klass);
}

void midp_after_callbacks(struct callbacks *callbacks, struct budget *budget)
{
    while (budget->steps_left > 0 && callbacks_left_work(callbacks)) {
        if (!cds_list_empty(&callbacks->answered))
            midp_settle_announced(callbacks->holds, first_block(&callbacks->answered));
        else
            end_notice(callbacks, first_class(&callbacks->noticed));
        midp_spend(budget, 1);
    }
    midp_settle_backlog(callbacks->holds, budget);
}

static void end_batch(struct callbacks *callbacks, struct role *role, struct cds_list_head *batch,
                      struct cds_list_head *done)
{
    struct budget budget = unlimited_budget(callbacks->lock);
    list_append_all(batch, done);
    midp_after_callbacks(callbacks, &budget);
    role_leave(role);
    midp_condition_wake_all(&callbacks->ended);
}

bool midp_give_notices(struct callbacks *callbacks)
{
    struct cds_list_head *batch = &callbacks->noticing;
    if (!begin_batch(callbacks, &callbacks->noticer, &callbacks->to_notice, batch))
        return false;

    midp_unlock(callbacks->lock);
    struct klass *klass;
    cds_list_for_each_entry (klass, batch, link) {
        /* Before the call, or the child of a fork could give the notice a second time. */
        atomic_exchange_explicit(&callbacks->last_begun, klass, memory_order_acq_rel);
        give_notice(callbacks, klass);
        count_alone(&callbacks->notices_given);
    }
    midp_lock(callbacks->lock);
    atomic_store_explicit(&callbacks->last_begun, NULL, memory_order_relaxed);
    end_batch(callbacks, &callbacks->noticer, batch, &callbacks->noticed);
    return true;
}

static mid_answer ask(const struct callbacks *callbacks, const struct agent *agent,
                      const struct block *block)
{
    /* The first grace period has ordered every capture's mark before this. */
    uint32_t marks = atomic_load_explicit(&block->view.marks, memory_order_relaxed);
    mid_unloaded_block unloaded = {
        .size = sizeof unloaded,
        .registry = callbacks->registry,
        .agent = agent->value,
        .klass = class_value(class_of(block)),
        .loader = class_loader_value(block->view.klass),
        .first_id = block_first_id(&block->view),
        .count = block_count(block),
        .captured = (marks & agent_bit(agent->value)) != 0,
    };
    return agent->on_unload(agent->context, &unloaded);
}

/* Without the mutex. `called_agent` keeps the slot from being reused meanwhile. */
static void ask_about_batch(struct callbacks *callbacks, struct agent *agent)
{
    struct block *block;
    cds_list_for_each_entry (block, &callbacks->announcing, link) {
        if (!agent_is_attached(callbacks->holds->runtime->view, agent->value))
            break;
        /* Older than the agent; or it has answered before a fork. */
        if (block->sequence < read_counter(&agent->answered))
            continue;
        if (ask(callbacks, agent, block) != MID_RELEASE)
            block->holds |= agent_bit(agent->value);
        count_alone(&callbacks->answers_given);
        /* Pairs with latest_ticket(). */
        atomic_store_explicit(&agent->answered, block->sequence + 1, memory_order_release);
    }
}

bool midp_announce(struct callbacks *callbacks)
{
    if (!begin_batch(callbacks, &callbacks->announcer, &callbacks->to_announce,
                     &callbacks->announcing))
        return false;

    struct agents *agents = callbacks->holds->agents;
    for (unsigned slot = 0; slot < MID_MAX_AGENTS; slot++) {
        if (!(agents_with_callbacks(agents) & agent_bit(slot)))
            continue;
        callbacks->called_agent = agents->slots[slot].value;
        callbacks->called_since_ns = clock_now_ns();
        midp_unlock(callbacks->lock);
        ask_about_batch(callbacks, &agents->slots[slot]);
        midp_lock(callbacks->lock);
        callbacks->called_agent = MID_NO_AGENT;
        midp_condition_wake_all(&callbacks->ended);
    }
    end_batch(callbacks, &callbacks->announcer, &callbacks->announcing, &callbacks->answered);
    return true;
}

mid_answer mid_hold_if_captured(void *context, const mid_unloaded_block *block)
{
    (void)context;
    return block && block->captured ? MID_HOLD : MID_RELEASE;
}
