#include "jvm/hotspot/identity.h"

#include "base/frames.h"
#include "base/hot.h"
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
static IN_SIGHTING __attribute__((noinline)) mid_id sight(struct capture *capture,
                                                          uintptr_t address, bool *lacks_loader)
{
    struct connection *connection = capture->binding->connection;
    const struct layout *layout = &connection->jvm.layout;
    struct method method;
    PREFETCH_CODE(sighting);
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
        midp_memo_note(&connection->memos->of_methods, &method.marks, is_large, id);
    *lacks_loader = !owner;
    return id;
}

/* The words of one chunk: first its distinct Method pointers, then the words that are IDs. */
struct sorted_words {
    size_t method_count, count;
    uint64_t methods[FRAMES_AT_ONCE];
    mid_id ids[FRAMES_AT_ONCE];
    uint8_t places[FRAMES_AT_ONCE]; /* where each frame's word is */
};

/* A method that is on the stack many times is then checked, or copied, once. */
static void sort_words(const uint64_t *words, size_t count, uint64_t are_ids,
                       struct sorted_words *sorted)
{
    _Static_assert(FRAMES_AT_ONCE < UINT8_MAX, "a place fits a byte, and the table is never full");
    uint8_t table[UINT8_MAX + 1] = {0}; /* a place plus 1 */
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        if (are_ids >> i & 1)
            continue;
        uint8_t at = (uint8_t)hash_of_method(words[i], 8);
        while (table[at] && sorted->methods[table[at] - 1] != words[i])
            at++;
        if (!table[at]) {
            sorted->methods[used++] = words[i];
            table[at] = (uint8_t)used;
        }
        sorted->places[i] = table[at] - 1;
    }
    sorted->method_count = used;
    for (size_t i = 0; i < count; i++) {
        if (are_ids >> i & 1) {
            sorted->places[i] = (uint8_t)used;
            sorted->ids[used++] = words[i];
        }
    }
    sorted->count = used;
}

IN_SAMPLING mid_status midp_identify(struct capture *capture, uint64_t *words, size_t count,
                                     uint64_t are_ids)
{
    mid_hotspot *binding = capture->binding;
    struct sorted_words sorted;
    mid_id *ids = sorted.ids;
    bool lacks_loader[FRAMES_AT_ONCE] = {false};
    sort_words(words, count, are_ids, &sorted);
    midp_memo_recall(&binding->connection->memos->of_methods, &binding->connection->jvm.layout,
                     sorted.methods, sorted.method_count, ids);
    const mid_status status = mid_mark(capture->section, ids, sorted.count);
    if (status != MID_OK)
        return status;
    for (size_t i = 0; i < sorted.count; i++) {
        if (ids[i])
            continue;
        if (i >= sorted.method_count)
            capture->met_retired_id = true;
        else if (!(ids[i] = sight(capture, sorted.methods[i], &lacks_loader[i])))
            continue;
        mid_retract_misses(capture->section, 1);
    }
    for (size_t i = 0; i < count; i++) {
        words[i] = ids[sorted.places[i]];
        capture->without_id += !words[i];
        capture->without_loader += lacks_loader[sorted.places[i]];
    }
    return MID_OK;
}
