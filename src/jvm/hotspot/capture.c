/* The entry points that sample and capture. Signal-safe. */
#include "base/frames.h"
#include "base/hot.h"
#include "base/signal_mask.h"
#include "jvm/hotspot/binding.h"
#include "jvm/hotspot/identity.h"

#define GUARDED_SIGNALS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS))

/* Only a section of the binding's own registry keeps the connection from being freed. */
static IN_SAMPLING mid_status check_usable(const mid_hotspot *binding, const mid_section *section)
{
    mid_status status = binding ? mid_mark(section, NULL, 0) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    /* First, since the registry of a binding that is disconnected may have been destroyed. */
    if (users_are_shut_out(&binding->users))
        return MID_E_DETACHED;
    /* The registry's maker may be an older copy of the library, which cannot tell. */
    return mid_read_check(binding->registry, section) == MID_E_ARGUMENT ? MID_E_ARGUMENT : MID_OK;
}

static void block_again(const uint64_t *mask_before)
{
    if (*mask_before & GUARDED_SIGNALS)
        change_signal_mask(SIG_SETMASK, *mask_before);
}

/* Until the end of the block. A fault whose signal is blocked, as by a full sa_mask, is fatal. */
#define UNBLOCK_FAULTS                                                                             \
    __attribute__((cleanup(block_again), unused)) const uint64_t mask_before =                     \
        change_signal_mask(SIG_UNBLOCK, GUARDED_SIGNALS)

static void count_losses(const struct capture *capture)
{
    count_up(&capture->binding->frames_without_id, capture->without_id);
    count_up(&capture->binding->frames_without_loader, capture->without_loader);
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
    if (status != MID_OK)
        return status;
    UNBLOCK_FAULTS;
    struct capture capture = {.binding = binding, .section = section};
    while (status == MID_OK && frames_gather(&cursor)) {
        memcpy(ids, cursor.words, cursor.count * sizeof *ids);
        status = midp_identify(&capture, ids, cursor.count, 0);
        if (status == MID_OK)
            frames_replace(&cursor, ids);
    }
    count_losses(&capture);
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

static mid_status walk_and_identify(struct capture *capture, struct walk *walk,
                                    const void *ucontext)
{
    _Static_assert(FRAMES_AT_ONCE == 64, "a word of walk.are_ids covers one chunk");
    midp_walk(walk, ucontext);
    mid_status status = MID_OK;
    for (size_t done = 0, count; done < walk->count && status == MID_OK; done += count) {
        count = walk->count - done < FRAMES_AT_ONCE ? walk->count - done : FRAMES_AT_ONCE;
        status = midp_identify(capture, walk->methods + done, count,
                               done < MOST_RECALLED_FRAMES ? walk->are_ids[done / 64] : 0);
    }
    return status;
}

/* The scopes are read again for their number and locations, which the caller may not have kept. */
static IN_SIGHTING __attribute__((noinline)) void note_new_sites(struct site_memos *memos,
                                                                 const struct walk *walk)
{
    for (size_t i = 0; i < walk->new_site_count; i++) {
        const struct new_site *site = &walk->new_sites[i];
        const struct scopes scopes = scopes_of(walk->layout, site->nmethod);
        struct site_frames frames;
        frames.nmethod = marks_of_nmethod(walk->layout, site->nmethod);
        frames.frame_size = frame_size(walk->layout, (struct blob){site->nmethod, BLOB_COMPILED});
        frames.compiler = compiler_of(walk->layout, site->nmethod);
        uint32_t offset = site->scope;
        for (frames.count = 0;
             offset && frames.count < MOST_SITE_FRAMES && site->first + frames.count < walk->count;
             frames.count++) {
            const struct scope scope = read_scope(walk->layout, scopes, offset, frames.count == 0);
            frames.ids[frames.count] = walk->methods[site->first + frames.count];
            frames.locations[frames.count] = scope.location;
            offset = scope.caller;
        }
        /* A wrong guess may have met an nmethod with no frame, which can be replaced meanwhile. */
        if (!offset && frames.frame_size && frames.nmethod.compile_id == site->compile_id)
            midp_site_note(memos, site->pc, &frames);
    }
}

static __attribute__((noinline)) void put_stub_in_front(struct capture *capture, struct walk *walk,
                                                        uintptr_t pc)
{
    const struct connection *connection = capture->binding->connection;
    struct stub stub;
    if (walk->count == 0 || walk->capacity < 2 ||
        !midp_find_stub(&connection->stubs, walk->layout, pc, &stub))
        return;
    if (walk->count == walk->capacity) {
        forget_frames_from(walk, walk->count - 1);
        walk->outcome = MID_HOTSPOT_CUT_AT_CAPACITY;
    }
    memmove(walk->methods + 1, walk->methods, walk->count * sizeof *walk->methods);
    memmove(walk->kinds + 1, walk->kinds, walk->count);
    if (walk->locations) {
        memmove(walk->locations + 1, walk->locations, walk->count * sizeof *walk->locations);
        walk->locations[0] = -1;
    }
    const mid_sighting sighting = {.size = sizeof sighting,
                                   .handle = stub.start,
                                   .klass = connection->unowned,
                                   .name = stub.name};
    mid_capture_method(capture->section, &sighting, &walk->methods[0]);
    walk->kinds[0] = MID_FRAME_STUB;
    walk->carrier_from += walk->carrier_from != NO_CARRIER;
    walk->count++;
    capture->without_id += !walk->methods[0];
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
    for (size_t at = 0; at < offsetof(struct jvm, continuations.entry_field); at += CACHE_LINE)
        __builtin_prefetch((const char *)&binding->connection->jvm + at);
    struct site_memos *memos = &binding->connection->memos->of_sites;
    *walk = (struct walk){.jvm = &binding->connection->jvm,
                          .memos = memos,
                          .methods = stack->ids,
                          .locations = stack->locations,
                          .kinds = stack->kinds,
                          .capacity = stack->capacity};
    UNBLOCK_FAULTS;
    struct capture capture;
    for (;; walk->erases_memos = true) {
        capture = (struct capture){.binding = binding, .section = section};
        status = walk_and_identify(&capture, walk, ucontext);
        if (status != MID_OK || !capture.met_retired_id)
            break;
    }
    if (status == MID_OK && walk->new_site_count && !capture.without_id && !capture.without_loader)
        note_new_sites(memos, walk);
    if (status == MID_OK && ucontext && walk->kinds)
        put_stub_in_front(&capture, walk, *interrupted_pc((void *)ucontext));
    count_losses(&capture);
    return status;
}

IN_SAMPLING mid_status mid_hotspot_sample(mid_hotspot *binding, const mid_section *section,
                                          const void *ucontext, mid_hotspot_stack *stack)
{
    PASS_ON(binding, mid_hotspot_sample, binding, section, ucontext, stack);
    PREFETCH_CODE(sampling);
    if (!stack || !IS_SIZE_OF(mid_hotspot_stack, stack->size))
        return MID_E_ARGUMENT;
    mid_hotspot_stack ours;
    struct walk walk;
    mid_status status = SIZED_READ(mid_hotspot_stack, &ours, stack, stack->size);
    if (status == MID_OK)
        status = sample(binding, section, ucontext, &ours, &walk);
    if (status != MID_OK)
        walk = (struct walk){.outcome = MID_HOTSPOT_NOT_WALKABLE};
    stack->count = walk.count;
    stack->outcome = walk.outcome;
    if (stack->size > offsetof(mid_hotspot_stack, is_leaf_inexact)) {
        stack->carrier_count = walk.carrier_from < walk.count ? walk.count - walk.carrier_from : 0;
        stack->is_leaf_inexact = walk.is_leaf_inexact;
    }
    return status;
}
