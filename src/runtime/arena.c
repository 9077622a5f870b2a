#include "runtime/arena.h"

#include "runtime/runtime.h"

struct counted_arena {
    struct arena arena;
    size_t references;
    struct cds_list_head link; /* while it is withdrawn */
};

static struct counted_arena *counted(struct arena *arena)
{
    return (struct counted_arena *)arena;
}

struct arena *midp_arena_create(struct runtime *runtime, size_t size)
{
    struct counted_arena *created =
        midp_allocate(runtime->accounts, MID_TAG_SYMBOLS, sizeof *created + size);
    if (!created)
        return NULL;
    *created = (struct counted_arena){.arena = {.size = size, .bytes = (char *)(created + 1)},
                                      .references = 1};
    return &created->arena;
}

void midp_arena_withdraw(struct runtime *runtime, struct arena *arena)
{
    cds_list_add_tail(&counted(arena)->link, &runtime->withdrawn.arenas);
}

void midp_arena_ripen(struct runtime *runtime, struct cds_list_head *link)
{
    struct counted_arena *ripe = cds_list_entry(link, struct counted_arena, link);
    cds_list_del(link);
    if (ripe->references > 0)
        midp_arena_put(runtime, &ripe->arena);
    else
        midp_arena_free(runtime, &ripe->arena);
}

void midp_arena_get(struct arena *arena)
{
    counted(arena)->references++;
}

void midp_arena_put(struct runtime *runtime, struct arena *arena)
{
    if (--counted(arena)->references == 0)
        midp_arena_withdraw(runtime, arena);
}

void midp_arena_free(struct runtime *runtime, struct arena *arena)
{
    if (arena)
        midp_free(runtime->accounts, MID_TAG_SYMBOLS, arena,
                  sizeof(struct counted_arena) + arena->size);
}
