#include "native/library.h"

#include "native/names.h"
#include "native/peek.h"

#include <errno.h>
#include <sys/mman.h>

#define SLOTS MID_NATIVE_MAX_LIBRARIES

/* Above any address, so that no handle of ours equals a pointer that the registry has as one. */
static _Atomic mid_handle next_handle = UINT64_C(1) << 63;

static size_t record_size(const char *path)
{
    return sizeof(struct library) + strlen(path) + 1;
}

static size_t home_of(const struct link_map *map)
{
    return (uintptr_t)map * UINT64_C(0x9E3779B97F4A7C15) >> (64 - __builtin_ctz(SLOTS));
}

static struct library *library_in(mid_native *native, size_t slot)
{
    /* Pairs with publish(): the record is whole when it is seen. */
    return atomic_load_explicit(&native->table[slot], memory_order_acquire);
}

static bool publish(mid_native *native, struct library *library)
{
    for (size_t step = 0, home = home_of(library->map); step < SLOTS; step++) {
        struct library *none = NULL;
        if (atomic_compare_exchange_strong_explicit(&native->table[(home + step) % SLOTS], &none,
                                                    library, memory_order_release,
                                                    memory_order_relaxed))
            return true;
    }
    return false;
}

static void forget(mid_native *native, size_t slot, struct library *library)
{
    if (atomic_compare_exchange_strong_explicit(&native->table[slot], &library, NULL,
                                                memory_order_relaxed, memory_order_relaxed))
        mid_class_unload(native->registry, library->klass);
}

static bool has_place_of(const struct library *library, const struct dl_find_object *found)
{
    return library->map == found->dlfo_link_map && library->start == found->dlfo_map_start &&
           library->end == found->dlfo_map_end;
}

/* For a record with the link map of a library that the caller keeps loaded. */
static bool is_record_of(const mid_native *native, const struct library *library,
                         const struct dl_find_object *found)
{
    if (library->is_permanent)
        return true;
    if (!has_place_of(library, found) || strcmp(library->path, library->map->l_name) != 0)
        return false;
    /* A successor need not map the place of the old build ID, unless that is in the first page. */
    const size_t size = library->build_id_size;
    if ((uintptr_t)library->build_id_in_image - (uintptr_t)library->start <= SMALLEST_PAGE - size)
        return memcmp(library->build_id_in_image, library->build_id, size) == 0;
    const struct image image = midp_native_image_of(&native->first_images, found);
    return image.build_id_size == size &&
           (size == 0 || memcmp(image.build_id, library->build_id, size) == 0);
}

static bool has_left_its_place(const struct library *library)
{
    struct dl_find_object found;
    return _dl_find_object(library->witness, &found) != 0 || !has_place_of(library, &found);
}

/* Forgets each library whose place is empty, or is another's. True if a slot is then free. */
static bool forget_the_gone(mid_native *native)
{
    bool has_room = false;
    for (size_t slot = 0; slot < SLOTS; slot++) {
        struct library *library = library_in(native, slot);
        const bool is_gone = library && has_left_its_place(library);
        if (is_gone)
            forget(native, slot, library);
        has_room |= !library || is_gone;
    }
    return has_room;
}

/* A successor can have the very same place. Only a peek can read it while it may be unloading. */
static void forget_the_replaced(mid_native *native, const struct peeker *peeker)
{
    for (size_t slot = 0; slot < SLOTS; slot++) {
        struct library *library = library_in(native, slot);
        if (library && !peek_equals(peeker, library->build_id_in_image, library->build_id,
                                    library->build_id_size))
            forget(native, slot, library);
    }
}

void midp_native_library_put(struct library *library)
{
    /* Pairs with itself: the last user sees the names and the mapping that another has left. */
    if (atomic_fetch_sub_explicit(&library->users, 1, memory_order_acq_rel) > 1)
        return;
    midp_native_names_free(&library->names);
    midp_native_release_image(library->file);
    munmap(library, record_size(library->path));
}

static void on_names_free(void *context, mid_class klass, void *library)
{
    (void)context, (void)klass;
    midp_native_library_put(library);
}

static void fill_in(mid_native *native, struct library *library, const struct image *image)
{
    library->is_permanent = image->is_permanent;
    library->has_sure_file = image->sure_path || image->is_vdso;
    library->build_id_in_image = image->build_id;
    library->build_id_size = image->build_id_size;
    if (image->build_id)
        memcpy(library->build_id, image->build_id, image->build_id_size);
    memcpy(library->path, image->path, strlen(image->path));
    library->handle_base = atomic_fetch_add_explicit(&next_handle, image->highest - image->lowest,
                                                     memory_order_relaxed) -
                           image->lowest;
    /* With no build ID, a later load could pass for this one and would get this file's names. */
    if (library->build_id_size || library->has_sure_file)
        library->file = midp_native_keep_image(image);
    else
        count_up(&native->libraries_without_build_id, 1);
    count_up(&native->libraries, 1);
}

/* Threads that race each add a record, and both stay valid. */
static struct library *add(mid_native *native, const mid_section *section,
                           const struct dl_find_object *found, void *address)
{
    const struct image image = midp_native_image_of(&native->first_images, found);
    struct library *library = mmap(NULL, record_size(image.path), PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (library == MAP_FAILED)
        return NULL;
    *library = (struct library){.map = found->dlfo_link_map,
                                .start = found->dlfo_map_start,
                                .end = found->dlfo_map_end,
                                .witness = address,
                                .bias = found->dlfo_link_map->l_addr,
                                .users = 1};
    const mid_class_def def = {sizeof def, native->loader, image.path,
                               NULL,       library,        on_names_free};
    if (mid_class_sight(section, &def, &library->klass) != MID_OK) {
        munmap(library, record_size(image.path));
        return NULL;
    }
    fill_in(native, library, &image);
    if (publish(native, library))
        return library;
    mid_class_unload(native->registry, library->klass);
    return NULL;
}

struct library *midp_native_library_of(mid_native *native, const mid_section *section,
                                       const struct dl_find_object *found, void *address)
{
    /* An empty slot does not end the search, so forgetting a record needs no tombstone. */
    for (size_t step = 0, home = home_of(found->dlfo_link_map); step < SLOTS; step++) {
        const size_t slot = (home + step) % SLOTS;
        struct library *library = library_in(native, slot);
        if (!library || library->map != found->dlfo_link_map)
            continue;
        if (is_record_of(native, library, found))
            return library;
        forget(native, slot, library);
    }
    const int saved_errno = errno;
    struct library *library = forget_the_gone(native) ? add(native, section, found, address) : NULL;
    errno = saved_errno;
    return library;
}

mid_status mid_native_refresh(mid_native *native)
{
    PASS_ON(native, mid_native_refresh, native);
    mid_section section;
    const mid_status status =
        native ? mid_read_begin(native->registry, MID_NO_AGENT, &section) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    forget_the_gone(native);
    struct peeker peeker;
    const bool can_peek = peeker_open(&peeker);
    if (can_peek) {
        forget_the_replaced(native, &peeker);
        peeker_close(&peeker);
    }
    mid_read_end(&section);
    return can_peek ? MID_OK : MID_E_SYSTEM;
}
