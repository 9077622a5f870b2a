/* Each call is made on the registry and on the model, and must have the same result on both. */
#ifndef PROPERTY_CALLS_H
#define PROPERTY_CALLS_H

#include "model.h"
#include "support.h"

struct subject {
    mid_registry *registry;
    uint64_t random;
    mid_section open_section; /* holds up everything that is unloaded after it began */
    bool collecting;
};

extern struct subject subject;

static inline size_t below(size_t limit)
{
    return (size_t)((next_random(&subject.random) >> 32) * limit >> 32);
}

/* Mostly one of the latest, which are the likeliest to be live. */
static inline size_t recent(size_t count)
{
    return count - 1 - below(count > 6 && below(4) > 0 ? 6 : count);
}

static inline struct model_class *any_class(void)
{
    return &model.classes[recent(model.class_count)];
}

static inline struct model_method any_method(void)
{
    struct model_block *block = &model.blocks[recent(model.block_count)];
    return (struct model_method){block, below(block->count)};
}

/* What a call that needs a live method must give. */
static inline mid_status status_if_live(struct model_method method)
{
    mid_state state = model_state(method);
    return state == MID_LIVE ? MID_OK : state == MID_UNLOADED ? MID_E_UNLOADED : MID_E_STALE;
}

/* A name of up to 16 bytes. */
static inline char *spell(char *text, char kind, size_t number)
{
    snprintf(text, 16, "%c%u", kind, (unsigned)number);
    return text;
}

/* runtime_calls.c. All but the first two need a class and a block. */
void call_register_loader(void);
void call_register_class(void);
void call_add_methods(void);
void call_add_absent_methods(void);
void call_unload_class(void);
void call_unload_loader(void);
void call_rebind(void);
void call_retire(void);
void call_drop_lines(void);
mid_metadata_callback on_notice;

/* agent_calls.c. All but the first need an agent and a block. */
void call_attach(void);
void call_detach(void);
void call_capture(void);
void call_mark(void);
void call_take_ticket(void);
void call_release_ticket(void);
void call_pin(void);
void call_unpin(void);
struct model_agent *any_agent(void);

/* False if the agent has detached. */
bool begin_as(const struct model_agent *agent, mid_section *section);

/* sight_calls.c. The second needs an agent and a class. */
void call_reserve(void);
void call_sight(void);

/* compare.c */
void compare_methods(void);
void compare_stats(void);

#endif
