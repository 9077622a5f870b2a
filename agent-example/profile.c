#include "profile.h"

#include <inttypes.h>
#include <string.h>

/* Names take more room than the IDs that they come from. */
#define LEAST_CAPACITY ((size_t)4 << 20)

struct stack {
    uint32_t names[MAX_PROFILE_DEPTH];
    size_t depth;
    bool incomplete;
};

bool profile_create(struct profile *profile, const struct recorder *recorder)
{
    profile->recorder = recorder;
    /* While writes fail, the profile keeps every period's stacks, so it needs the limit too. */
    const size_t limit = recorder->options->memory_limit;
    const size_t capacity = limit > LEAST_CAPACITY ? limit : LEAST_CAPACITY;
    return table_create(&profile->names, capacity) && table_create(&profile->stacks, capacity);
}

void profile_destroy(struct profile *profile)
{
    table_destroy(&profile->names);
    table_destroy(&profile->stacks);
}

void profile_clear(struct profile *profile)
{
    table_clear(&profile->names);
    table_clear(&profile->stacks);
}

static void push(struct profile *profile, struct stack *stack, const char *name, bool unloaded)
{
    struct entry *entry =
        table_intern(&profile->names, &(struct iovec){(void *)name, strlen(name)}, 1);
    if (!entry) {
        stack->incomplete = true;
        return;
    }
    entry_add(entry, unloaded);
    stack->names[stack->depth++] = table_offset_of(&profile->names, entry);
}

static const char *spell(struct profile *profile, const mid_method_info *info, uint32_t location)
{
    const struct options *options = profile->recorder->options;
    char *name = profile->frame_name;
    mid_jvmti_frame_name(info,
                         (options->signatures ? MID_JVMTI_NAME_SIGNATURE : 0) |
                             (options->normalize ? MID_JVMTI_NAME_NORMALIZE : 0),
                         name, MID_JVMTI_MAX_FRAME_BYTES);
    const uint32_t line = location == NO_LOCATION ? 0 : mid_line_at(info, location);
    if (line)
        sprintf(name + strlen(name), ":%" PRIu32, line);
    return name;
}

static void push_methods(struct profile *profile, struct stack *stack, const mid_section *section,
                         const struct sample *sample)
{
    size_t depth = sample->depth;
    if (depth > MAX_DEPTH) {
        depth = MAX_DEPTH;
        profile->truncated += sample->weight;
        push(profile, stack, "[truncated]", false);
    } else if (sample->callers_are_in_heap) {
        profile->without_callers += sample->weight;
        push(profile, stack, "[callers_in_heap]", false);
    }
    while (depth-- > 0) {
        mid_method_info info;
        mid_resolve(section, sample->ids[depth], &info, sizeof info);
        profile->frames[info.state] += sample->weight;
        const uint32_t location = sample->locations ? sample->locations[depth] : NO_LOCATION;
        push(profile, stack, spell(profile, &info, location), info.state == MID_UNLOADED);
    }
}

mid_status profile_add(void *context, const struct sample *sample)
{
    struct profile *profile = context;
    mid_section section;
    mid_status status =
        mid_read_begin(profile->recorder->registry, profile->recorder->agent, &section);
    if (status != MID_OK)
        return status;
    struct stack stack = {.depth = 0};
    if (sample->tid) {
        sprintf(profile->frame_name, "[%s tid=%d]", sample->thread_name, sample->tid);
        push(profile, &stack, profile->frame_name, false);
    }
    push_methods(profile, &stack, &section, sample);
    if (*sample->leaf)
        push(profile, &stack, sample->leaf, false);
    mid_read_end(&section);

    const struct iovec key = {stack.names, stack.depth * sizeof *stack.names};
    struct entry *entry = stack.incomplete ? NULL : table_intern(&profile->stacks, &key, 1);
    if (entry)
        entry_add(entry, sample->weight);
    else
        profile->dropped += sample->weight;
    return MID_OK;
}

void profile_write_collapsed(const struct profile *profile, FILE *out)
{
    for (const struct entry *stack = NULL; (stack = table_next(&profile->stacks, stack));) {
        const uint32_t *names = (const void *)stack->key;
        for (size_t i = 0; i < stack->key_size / sizeof *names; i++) {
            const struct entry *name = table_entry_at(&profile->names, names[i]);
            if (i > 0)
                fputc(';', out);
            fwrite(name->key, 1, name->key_size, out);
        }
        fprintf(out, " %" PRIu64 "\n", entry_value(stack));
    }
}
