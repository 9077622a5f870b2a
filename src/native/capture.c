/* Addresses -> IDs, and IDs -> locations. Signal-safe. */
#include "base/sized.h"
#include "native/library.h"

#include <gnu/libc-version.h>
#include <ucontext.h>

#define CHUNK 32

/* A stack goes back and forth among a few libraries. Each is checked once for all its frames. */
#define RECENT_RANGES 8

struct capture {
    mid_native *native;
    const mid_section *section;
    bool is_unloading;
    bool next_was_interrupted;
    uintptr_t interrupted_pc; /* the caller's; 0 once it has been met */
    struct range {
        uintptr_t start, size;
        struct library *library; /* NULL if there was no room */
    } recent[RECENT_RANGES];
    size_t ranges_met;
    struct range *last;
};

/* A signal handler returns to this code, which is in the C library or in the vDSO. */
#if defined(__x86_64__)
static const uint8_t return_from_signal[] = {0x48, 0xC7, 0xC0, 0x0F, 0, 0, 0, 0x0F, 0x05};
#define HOME_OF_THAT_CODE(native) ((uintptr_t)gnu_get_libc_version)
#define PC_OF(context) ((uintptr_t)(context)->uc_mcontext.gregs[REG_RIP])
#else
static const uint32_t return_from_signal[] = {0xD2801168, 0xD4000001};
#define HOME_OF_THAT_CODE(native) ((native)->first_images.vdso_base)
#define PC_OF(context) ((context)->uc_mcontext.pc)
#endif

/* NULL for an address in no library. */
static inline struct range *range_of(struct capture *capture, uintptr_t address)
{
    if (address - capture->last->start < capture->last->size)
        return capture->last;
    for (struct range *range = capture->recent; range < capture->recent + RECENT_RANGES; range++) {
        if (address - range->start < range->size)
            return capture->last = range;
    }
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0 ||
        (capture->is_unloading &&
         !midp_native_is_still_mapped(&capture->native->first_images, &found)))
        return NULL;
    struct range *range = &capture->recent[capture->ranges_met++ % RECENT_RANGES];
    range->start = (uintptr_t)found.dlfo_map_start;
    range->size = (uintptr_t)found.dlfo_map_end - range->start;
    range->library =
        midp_native_library_of(capture->native, capture->section, &found, (void *)address);
    return capture->last = range;
}

/* `range` has the address or the byte before it. Only a page that has both is sure to be code. */
static bool is_return_from_signal(const struct capture *capture, const struct range *range,
                                  uintptr_t address)
{
    (void)capture;
    return range && HOME_OF_THAT_CODE(capture->native) - range->start < range->size &&
           address % SMALLEST_PAGE - 1 < SMALLEST_PAGE - sizeof return_from_signal &&
           memcmp((const void *)address, return_from_signal, sizeof return_from_signal) == 0;
}

/* A return address may be in the next line, or in the next function. So 1 is subtracted. */
static inline struct range *move_to_running_code(struct capture *capture, uintptr_t *address)
{
    const bool is_callers_pc = *address == capture->interrupted_pc;
    const bool is_exact = is_callers_pc || capture->next_was_interrupted;
    capture->interrupted_pc = is_callers_pc ? 0 : capture->interrupted_pc;
    struct range *range = range_of(capture, *address - !is_exact);
    capture->next_was_interrupted = is_return_from_signal(capture, range, *address);
    *address -= !is_exact && !capture->next_was_interrupted;
    return range;
}

static mid_handle handle_in(const struct range *range, uintptr_t address)
{
    const struct library *library = range ? range->library : NULL;
    return library ? library->handle_base + (address - library->bias) : 0;
}

static mid_status sight_in(const struct capture *capture, const struct range *range,
                           uintptr_t address, mid_id *id)
{
    if (!range || !range->library)
        return MID_E_NO_MEMORY;
    const mid_sighting sighting = {.size = sizeof sighting,
                                   .handle = handle_in(range, address),
                                   .klass = range->library->klass,
                                   .word = address - range->library->bias};
    return mid_capture_method(capture->section, &sighting, id);
}

static __attribute__((noinline)) void sight(struct capture *capture, uintptr_t address, mid_id *id)
{
    struct range *range = range_of(capture, address);
    if (!range) {
        count_up(&capture->native->frames_outside_libraries, 1);
        return;
    }
    /* Another thread may have seen the library gone, just before it was loaded again. */
    if (sight_in(capture, range, address, id) == MID_E_UNLOADED) {
        range->size = 0;
        sight_in(capture, range_of(capture, address), address, id);
    }
    if (*id)
        mid_retract_misses(capture->section, 1);
    else
        count_up(&capture->native->frames_without_room, 1);
}

static mid_status capture_chunk(struct capture *capture, void *const *given, size_t count,
                                mid_id *ids)
{
    uintptr_t addresses[CHUNK];
    mid_handle handles[CHUNK];
    for (size_t i = 0; i < count; i++) {
        addresses[i] = (uintptr_t)given[i];
        const struct range *range = move_to_running_code(capture, &addresses[i]);
        handles[i] = handle_in(range, addresses[i]);
    }
    const mid_status status = mid_capture(capture->section, handles, count, sizeof *handles, ids);
    for (size_t i = 0; status == MID_OK && i < count; i++) {
        if (!ids[i])
            sight(capture, addresses[i], &ids[i]);
    }
    return status;
}

mid_status mid_native_capture(mid_native *native, const mid_section *section,
                              void *const *addresses, size_t count, const void *ucontext,
                              mid_id *ids)
{
    PASS_ON(native, mid_native_capture, native, section, addresses, count, ucontext, ids);
    if (count > MID_MAX_BATCH)
        return MID_E_LIMIT;
    if (count > 0 && !ids)
        return MID_E_ARGUMENT;
    mid_status status = native && (addresses || count == 0)
                            ? mid_read_check(native->registry, section)
                            : MID_E_ARGUMENT;
    const ucontext_t *interrupted = ucontext;
    struct capture capture = {native, section,
                              native && midp_native_is_unloading(&native->first_images),
                              .interrupted_pc = interrupted ? PC_OF(interrupted) : 0};
    capture.last = capture.recent;
    for (size_t done = 0; status == MID_OK && done < count; done += CHUNK)
        status = capture_chunk(&capture, addresses + done,
                               count - done < CHUNK ? count - done : CHUNK, ids + done);
    if (status != MID_OK && count > 0)
        memset(ids, 0, count * sizeof *ids);
    return status;
}

mid_status midp_native_locate(const mid_native *native, const mid_section *section, mid_id id,
                              struct library **library, mid_native_location *location)
{
    mid_method_info info;
    const mid_status status = mid_resolve(section, id, &info, sizeof info);
    if (status != MID_OK || info.loader != native->loader)
        return status != MID_OK ? status : MID_E_INVALID;
    *library = info.cookie;
    *location = (mid_native_location){info.state, (*library)->path, (*library)->build_id,
                                      (*library)->build_id_size, info.word};
    return MID_OK;
}

mid_status mid_native_locate(const mid_native *native, const mid_section *section, mid_id id,
                             mid_native_location *location, size_t location_size)
{
    PASS_ON(native, mid_native_locate, native, section, id, location, location_size);
    if (!native || !location || !IS_SIZE_OF(mid_native_location, location_size))
        return MID_E_ARGUMENT;
    struct library *library;
    mid_native_location ours = {.library = ""};
    mid_status status = mid_read_check(native->registry, section);
    if (status == MID_OK)
        status = midp_native_locate(native, section, id, &library, &ours);
    sized_copy(location, location_size, &ours, sizeof ours);
    return status;
}
