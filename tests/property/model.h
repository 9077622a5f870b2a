/* The contract as plain arrays and loops, for one thread. It never calls the library. */
#ifndef PROPERTY_MODEL_H
#define PROPERTY_MODEL_H

#include <methodid/methodid.h>

#define STEPS 200
#define BLOCK_METHODS 4      /* in one call */
#define MOST_BLOCK_METHODS 8 /* in a block that first sight fills */
#define MOST_BLOCKS (4 * STEPS)
#define HANDLES 40 /* few, so that they are often registered again */
#define AGENTS 12

struct model_loader {
    mid_loader value;
    bool live;
};

struct model_class {
    mid_class value;
    struct model_loader *loader; /* or NULL */
    bool live, noticed;
};

struct model_agent {
    mid_agent value;
    bool attached, has_callback;
    mid_ticket tickets[STEPS];
    unsigned taken_at[STEPS];
    size_t ticket_count;
};

struct claim {
    bool marked, is_due_callback, holds;
    unsigned answered_at;
    unsigned pins[MOST_BLOCK_METHODS];
};

enum model_stage {
    STAGE_LIVE,
    STAGE_CLEARED,
    STAGE_ANNOUNCED,
    STAGE_STALE,
};

struct model_symbols {
    size_t name;
    uint32_t line; /* 0 for no table */
};

struct model_block {
    mid_id first_id;
    size_t count;
    struct model_class *klass;
    enum model_stage stage;
    bool is_shared, lines_dropped;
    mid_handle handles[MOST_BLOCK_METHODS]; /* 0 once the method is not live */
    struct model_symbols symbols[MOST_BLOCK_METHODS];
    struct claim claims[AGENTS];
};

/* `block` is NULL for no method. */
struct model_method {
    struct model_block *block;
    size_t offset;
};

struct model {
    bool reclaims;
    bool evicts_all; /* the limit on held bytes is 1 */
    unsigned step;
    uint32_t reserved, surely_left; /* methods that first sight can register */
    uint64_t sighted_methods, failed_sightings;
    size_t loader_count, class_count, block_count, agent_count;
    struct model_loader loaders[STEPS];
    struct model_class classes[STEPS];
    struct model_agent agents[AGENTS];
    struct model_block blocks[MOST_BLOCKS]; /* last: each is set up when it is added */
};

extern struct model model;

static inline struct model_block *end_of_blocks(void)
{
    return model.blocks + model.block_count;
}

static inline mid_id model_id(struct model_method method)
{
    return method.block ? method.block->first_id + method.offset : 0;
}

static inline struct claim *model_claim(struct model_block *block, const struct model_agent *agent)
{
    return &block->claims[agent - model.agents];
}

struct model_method model_find(mid_handle handle);
mid_state model_state(struct model_method method);
struct model_symbols model_symbols(struct model_method method);

void model_add_block(struct model_class *klass, const mid_handle *handles, size_t count,
                     mid_id first_id);
void model_rebind(struct model_method method, mid_handle handle);

/* A rebind in two parts. Until the second, first sight may add to a block with no live method. */
void model_take_handle(struct model_method method, mid_handle handle);
void model_clear_empty_blocks(void);

void model_retire(struct model_method method);
void model_unload_class(struct model_class *klass);
void model_unload_loader(struct model_loader *loader);
void model_release(const struct model_agent *agent, unsigned taken_at);
void model_detach(struct model_agent *agent);

/* Makes stale whatever nothing keeps any more. */
void model_settle(void);

mid_stats model_stats(void);

#endif
