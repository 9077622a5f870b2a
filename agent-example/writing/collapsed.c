/* Writes a line for each distinct stack: its frames, root first, and its weight. */
#include "writing/selection.h"

#include <errno.h>
#include <inttypes.h>

/* Frames that differ in more than their labels, as a live and an unloaded one do, read alike. */
static bool merge_by_labels(const struct selection *selection, struct table *merged)
{
    struct profile *profile = selection->profile;
    for (size_t i = 0; i < selection->count; i++) {
        const struct entry *stack = selection->stacks[i];
        for (size_t depth = 0; depth < stack_depth(stack); depth++)
            profile->stack[depth] = profile_frame(profile, stack_frames(stack)[depth])->label;
        const uint32_t offset = table_intern_bytes(merged, profile->stack, stack->key_size);
        if (!offset) {
            errno = ENOMEM;
            return false;
        }
        entry_add(table_entry(merged, offset), entry_value(stack));
    }
    return true;
}

bool write_collapsed(const struct selection *selection, FILE *out)
{
    const struct profile *profile = selection->profile;
    struct table merged;
    const bool ok = table_create(&merged, (size_t)2 << 30) && merge_by_labels(selection, &merged);
    for (uint32_t offset = 0; ok && (offset = table_next(&merged, offset));) {
        const struct entry *stack = table_entry(&merged, offset);
        for (size_t depth = 0; depth < stack_depth(stack); depth++) {
            if (depth > 0)
                fputc_unlocked(';', out);
            const struct entry *label = table_entry(&profile->strings, stack_frames(stack)[depth]);
            fwrite_unlocked(label->key, 1, label->key_size - 1, out);
        }
        fprintf(out, " %" PRIu64 "\n", entry_value(stack) * selection->scale);
    }
    table_destroy(&merged);
    return ok;
}
