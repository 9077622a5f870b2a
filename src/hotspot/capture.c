/* Methods -> IDs, and the entry points that sample. Signal-safe. */
#include "base/frames.h"
#include "hotspot/binding.h"

#define SMALL_METHOD_BYTES 2048

struct capture {
    mid_hotspot *binding;
    const mid_section *section;
    const struct layout *layout;
    bool with_lines;
    uint64_t frames_without_loader, frames_without_id;
};

static mid_id sight_with_large_buffer(struct capture *capture, const struct method *method,
                                      const char *suffix, mid_sighting *sighting)
{
    struct large_buffer *buffers = capture->binding->connection->large_buffers;
    mid_id id = 0;
    for (struct large_buffer *buffer = buffers; buffer < buffers + LARGE_BUFFERS; buffer++) {
        if (atomic_exchange_explicit(&buffer->taken, true, memory_order_acquire))
            continue;
        if (midp_method_copy(capture->layout, method, suffix, buffer->bytes, LARGEST_METHOD_BYTES,
                             sighting))
            mid_capture_method(capture->section, sighting, &id);
        atomic_store_explicit(&buffer->taken, false, memory_order_release);
        break;
    }
    return id;
}

static mid_id sight(struct capture *capture, const struct method *method, mid_class klass,
                    const char *suffix)
{
    mid_line buffer[SMALL_METHOD_BYTES / sizeof(mid_line)];
    mid_sighting sighting = {
        .size = sizeof sighting, .handle = method->marks.address, .klass = klass};
    if (!midp_method_copy(capture->layout, method, suffix, buffer, sizeof buffer, &sighting))
        return sight_with_large_buffer(capture, method, suffix, &sighting);
    mid_id id;
    mid_capture_method(capture->section, &sighting, &id);
    return id;
}

/* By all of its symbols, which the core compares with those of the address's present ID. */
static __attribute__((noinline)) mid_id identify(struct capture *capture, uintptr_t address)
{
    struct connection *connection = capture->binding->connection;
    struct method method;
    if (!midp_method_read(capture->layout, address, capture->with_lines, &method))
        return 0;
    const struct owner *owner = owners_find(&connection->owners, method.marks.loader_data);
    if (!owner) {
        capture->frames_without_loader++;
        return sight(capture, &method, connection->unowned, "");
    }
    mid_id id = sight(capture, &method, owner->klass, owner->class_suffix);
    if (id)
        midp_memo_note(connection->memos, &method, id);
    return id;
}

static mid_status capture_chunk(struct capture *capture, const uint64_t *addresses, size_t count,
                                mid_id *ids)
{
    midp_memo_recall(capture->binding->connection->memos, capture->layout, addresses, count,
                     capture->with_lines, ids);
    mid_status status = mid_mark(capture->section, ids, count);
    for (size_t i = 0; status == MID_OK && i < count; i++) {
        if (!ids[i])
            ids[i] = identify(capture, addresses[i]);
        capture->frames_without_id += ids[i] == 0;
    }
    return status;
}

/* Only the section keeps the connection from being freed. */
static mid_status check_usable(const mid_hotspot *binding, const mid_section *section)
{
    mid_status status = binding ? mid_capture(section, NULL, 0, 0, NULL) : MID_E_ARGUMENT;
    return status == MID_OK && users_are_shut_out(&binding->users) ? MID_E_DETACHED : status;
}

static mid_status capture_methods(mid_hotspot *binding, const mid_section *section,
                                  const uint64_t *addresses, size_t count, mid_id *ids)
{
    struct capture capture = {binding, section, .layout = &binding->connection->jvm.layout,
                              .with_lines = binding->flags & MID_HOTSPOT_LINES};
    const mid_status status = capture_chunk(&capture, addresses, count, ids);
    count_up(&binding->frames_without_loader, capture.frames_without_loader);
    count_up(&binding->frames_without_id, capture.frames_without_id);
    return status;
}

mid_status mid_hotspot_capture(mid_hotspot *binding, const mid_section *section,
                               const mid_frames *frames)
{
    PASS_ON(binding, mid_hotspot_capture, binding, section, frames);
    struct frame_cursor cursor;
    mid_id ids[FRAMES_AT_ONCE];
    mid_status status = frames_open(frames, &cursor);
    if (status == MID_OK)
        status = check_usable(binding, section);
    while (status == MID_OK && frames_gather(&cursor)) {
        status = capture_methods(binding, section, cursor.words, cursor.count, ids);
        frames_replace(&cursor, ids);
    }
    return status;
}

mid_id mid_hotspot_id_of(mid_hotspot *binding, mid_registry *registry, mid_agent agent,
                         const void *method)
{
    uint64_t word = (uintptr_t)method;
    mid_section section;
    mid_read_begin(registry, agent, &section);
    mid_hotspot_capture(binding, &section,
                        &(mid_frames){.size = sizeof(mid_frames), &word, 1, sizeof word});
    mid_read_end(&section);
    return word == (uintptr_t)method ? 0 : word;
}

static mid_status capture_walked(mid_hotspot *binding, const mid_section *section, mid_id *ids,
                                 size_t count)
{
    uint64_t addresses[FRAMES_AT_ONCE];
    mid_status status = MID_OK;
    for (size_t done = 0; done < count && status == MID_OK; done += FRAMES_AT_ONCE) {
        const size_t chunk = count - done < FRAMES_AT_ONCE ? count - done : FRAMES_AT_ONCE;
        memcpy(addresses, ids + done, chunk * sizeof *ids);
        status = capture_methods(binding, section, addresses, chunk, ids + done);
    }
    return status;
}

static mid_status sample(mid_hotspot *binding, const mid_section *section, const void *ucontext,
                         const mid_hotspot_stack *stack, struct walk *walk)
{
    if (!stack->ids || stack->capacity == 0)
        return MID_E_ARGUMENT;
    mid_status status =
        stack->capacity > MID_MAX_BATCH ? MID_E_LIMIT : check_usable(binding, section);
    if (status != MID_OK)
        return status;
    *walk = (struct walk){.jvm = &binding->connection->jvm,
                          .methods = stack->ids,
                          .locations = stack->locations,
                          .capacity = stack->capacity};
    midp_walk(walk, ucontext);
    return capture_walked(binding, section, stack->ids, walk->count);
}

mid_status mid_hotspot_sample(mid_hotspot *binding, const mid_section *section,
                              const void *ucontext, mid_hotspot_stack *stack)
{
    PASS_ON(binding, mid_hotspot_sample, binding, section, ucontext, stack);
    if (!stack || !IS_SIZE_OF(mid_hotspot_stack, stack->size))
        return MID_E_ARGUMENT;
    mid_hotspot_stack ours;
    struct walk walk;
    mid_status status = SIZED_READ(mid_hotspot_stack, &ours, stack, stack->size);
    if (status == MID_OK)
        status = sample(binding, section, ucontext, &ours, &walk);
    stack->count = status == MID_OK ? walk.count : 0;
    stack->outcome = status == MID_OK ? walk.outcome : MID_HOTSPOT_NOT_WALKABLE;
    return status;
}
