#include "jvm/hotspot/identity.h"

#include "base/frames.h"
#include "jvm/hotspot/binding.h"

#define SMALL_METHOD_BYTES 2048

static mid_id sight_large(struct capture *capture, const struct method *method, const char *suffix,
                          mid_sighting *sighting)
{
    if (capture->large_methods_failed)
        return 0;
    struct connection *connection = capture->binding->connection;
    const struct layout *layout = &connection->jvm.layout;
    const size_t size = midp_method_size(layout, method);
    const uint64_t buffer = take_buffer(&connection->buffers, size);
    mid_id id = 0;
    if (buffer) {
        void *bytes = bytes_of_buffer(&connection->buffers, buffer);
        if (midp_method_copy(layout, method, suffix, bytes, size, sighting))
            mid_capture_method(capture->section, sighting, &id);
        give_buffer_back(&connection->buffers, buffer);
    }
    capture->large_methods_failed = !id;
    return id;
}

/* By all of its symbols, which the core compares with those of the address's present ID. */
static __attribute__((noinline)) mid_id sight(struct capture *capture, uintptr_t address,
                                              bool *lacks_loader)
{
    struct connection *connection = capture->binding->connection;
    const struct layout *layout = &connection->jvm.layout;
    struct method method;
    if (!midp_method_read(layout, address, capture->binding->flags & MID_HOTSPOT_LINES, &method))
        return 0;
    const struct owner *owner = owners_find(&connection->owners, method.marks.loader_data);
    const char *suffix = owner ? owner->class_suffix : "";
    mid_sighting sighting = {.size = sizeof sighting,
                             .handle = address,
                             .klass = owner ? owner->klass : connection->unowned};
    mid_line buffer[SMALL_METHOD_BYTES / sizeof(mid_line)];
    const bool is_large =
        !midp_method_copy(layout, &method, suffix, buffer, sizeof buffer, &sighting);
    mid_id id;
    if (is_large)
        id = sight_large(capture, &method, suffix, &sighting);
    else
        mid_capture_method(capture->section, &sighting, &id);
    if (id && owner)
        midp_memo_note(connection->memos, &method.marks, is_large, id);
    *lacks_loader = !owner;
    return id;
}

/*
 * Moves the distinct words to the front, and gives their number. `places` gets where each frame's
 * word is now. So a method that is on the stack many times is checked, or copied, once.
 */
static __attribute__((noinline)) size_t keep_distinct(uint64_t *words, size_t count,
                                                      uint8_t *places)
{
    _Static_assert(FRAMES_AT_ONCE < UINT8_MAX, "a place fits a byte, and the table is never full");
    uint8_t table[UINT8_MAX + 1] = {0}; /* a place plus 1 */
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        uint8_t at = (uint8_t)hash_of_method(words[i], 8);
        while (table[at] && words[table[at] - 1] != words[i])
            at++;
        if (!table[at]) {
            words[distinct++] = words[i];
            table[at] = (uint8_t)distinct;
        }
        places[i] = table[at] - 1;
    }
    return distinct;
}

mid_status midp_identify(struct capture *capture, uint64_t *words, size_t count)
{
    mid_hotspot *binding = capture->binding;
    uint8_t places[FRAMES_AT_ONCE];
    mid_id ids[FRAMES_AT_ONCE];
    bool lacks_loader[FRAMES_AT_ONCE] = {false};
    const size_t distinct = keep_distinct(words, count, places);
    midp_memo_recall(binding->connection->memos, &binding->connection->jvm.layout, words, distinct,
                     ids);
    const mid_status status = mid_mark(capture->section, ids, distinct);
    if (status != MID_OK)
        return status;
    for (size_t i = 0; i < distinct; i++) {
        if (!ids[i] && (ids[i] = sight(capture, words[i], &lacks_loader[i])))
            mid_retract_misses(capture->section, 1);
    }
    uint64_t without_id = 0, without_loader = 0;
    for (size_t i = 0; i < count; i++) {
        words[i] = ids[places[i]];
        without_id += !words[i];
        without_loader += lacks_loader[places[i]];
    }
    count_up(&binding->frames_without_id, without_id);
    count_up(&binding->frames_without_loader, without_loader);
    return MID_OK;
}
