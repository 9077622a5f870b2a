/* Capturing stacks, in signal handlers and out of them. */
#include "agent.h"
#include "code.h"
#include "rivals.h"
#include "script.h"
#include "table.h"

#include <errno.h>

#define STACK_DEPTH 8

struct stack {
    moment picked;
    bool by_handle; /* or by ID, with mid_mark() */
    size_t depth;
    struct frame frames[STACK_DEPTH];
    mid_id ids[STACK_DEPTH];
};

static fact signal_seed;

static void make_up_stack(struct stack *stack, struct random *random)
{
    stack->picked = ledger_now();
    stack->by_handle = !one_in(random, 4);
    stack->depth = 0;
    for (unsigned i = 0; i < STACK_DEPTH; i++) {
        struct frame *frame = &stack->frames[stack->depth];
        if (one_in(random, 8) ? code_pick_buried(random, frame) : code_pick_running(random, frame))
            stack->ids[stack->depth++] = frame->id;
    }
}

static void check_miss(const struct stack *stack, const struct frame *frame)
{
    /* A handle that a rebind may have replaced is allowed to miss. */
    if (!stack->by_handle ||
        happened_by(recall(&ledger_method(frame->key)->bound_at), stack->picked))
        check_not_live(frame->id, frame->key);
}

/* The handle may be another method's by now. Its name says whose, and its metadata must agree. */
static method_key check_hit(const mid_section *section, const struct stack *stack, size_t i)
{
    const struct frame *frame = &stack->frames[i];
    mid_id id = stack->ids[i];
    mid_method_info info;
    if (mid_resolve(section, id, &info, sizeof info) != MID_OK) {
        violated_by(STALE_WHILE_HELD, "stale in the section that captured it", id, frame->key);
        return frame->key;
    }
    method_key key = stack->by_handle && id != frame->id ? number_in(info.name) : frame->key;
    check_answer(id, key, &info, stack->picked, IS_HELD);
    if (stack->by_handle)
        check_live(id, key, frame->handle, stack->picked);
    else
        check_not_ended(id, key, stack->picked);
    return key;
}

void store_sample(struct seat *seat, mid_agent agent, struct sample sample)
{
    struct seat_record *record = &ledger_block(sample.key)->seats[seat->number];
    uint64_t stamp = stamp_of(agent, sample.key);
    if (recall(&record->captured_stamp) != stamp)
        note(&record->captured_at, ledger_tick());
    note(&record->captured_stamp, stamp);
    buffer_sample(seat, sample);
}

void buffer_sample(struct seat *seat, struct sample sample)
{
    struct sample_buffer *buffer =
        &seat->buffers[atomic_load_explicit(&seat->filling, memory_order_acquire)];
    size_t position = atomic_fetch_add_explicit(&buffer->claimed, 1, memory_order_relaxed);
    if (position < BUFFER_SAMPLES)
        buffer->samples[position] = sample;
}

static mid_status capture(const mid_section *section, struct seat *seat, mid_agent agent,
                          struct stack *stack)
{
    mid_status status =
        IN_LIBRARY(stack->by_handle ? mid_capture(section, &stack->frames[0].handle, stack->depth,
                                                  sizeof stack->frames[0], stack->ids)
                                    : mid_mark(section, stack->ids, stack->depth));
    uint64_t hits = 0;
    for (size_t i = 0; status == MID_OK && i < stack->depth; i++) {
        if (stack->ids[i] != 0) {
            store_sample(seat, agent, (struct sample){stack->ids[i], check_hit(section, stack, i)});
            hits++;
        } else {
            check_miss(stack, &stack->frames[i]);
        }
    }
    count(CAPTURED_FRAMES, hits);
    return status;
}

void take_sample(struct random *random)
{
    struct seat *seat = &seats[random_below(random, seat_count)];
    mid_agent agent = recall(&seat->agent);
    if (agent == MID_NO_AGENT)
        return;
    bool detached = recall(&seat->detached) == agent;
    struct stack stack;
    make_up_stack(&stack, random);

    mid_section section;
    mid_status status = IN_LIBRARY(mid_read_begin(world.registry, agent, &section));
    if (status == MID_OK)
        status = capture(&section, seat, agent, &stack);
    if (status == MID_OK && has_scripts())
        status = sight_scripts(&section, seat, random);
    mid_read_end(&section);

    /* In this order: a successor takes the seat before it overwrites `leaving`. */
    bool may_have_left = recall(&seat->leaving) == agent || recall(&seat->agent) != agent;
    if (status == MID_E_DETACHED && may_have_left)
        count(LATE_SAMPLES, 1);
    else if (got_reader("taking a sample", status) && detached)
        violated(USE_AFTER_DETACH, "an agent captured after its detach had returned", "");
}

void sampler_seed(uint64_t seed)
{
    note(&signal_seed, seed);
}

void on_profiling_signal(int number, siginfo_t *info, void *ucontext)
{
    (void)number, (void)info, (void)ucontext;
    count(SIGNALS, 1);
    count(SIGNALS_IN_LIBRARY, library_depth > 0);
    struct random random = {atomic_fetch_add_explicit(&signal_seed, 1, memory_order_relaxed)};

    int saved_errno = errno;
    errno = EDOM;
    take_up_race(ANY_RIVAL);
    take_sample(&random);
    if (world.scenario->has_table)
        table_take_sample(&random);
    if (errno != EDOM)
        violated(WRONG_STATUS, "a signal-safe call changed errno", "");
    errno = saved_errno;
}
