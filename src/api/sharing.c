/*
 * Registries by name, for all copies of the library in a process.
 *
 * All use the list of the copy that was loaded first, so both structs never change. A listing is
 * added and freed by the maker of its registry.
 */
#include "api/registry.h"

#include "base/clock.h"
#include "base/first_copy.h"
#include "base/sized.h"

#include <stdlib.h>
#include <unistd.h>

#define LOCK_NAP_NS UINT64_C(20000)

struct listing {
    struct listing *next;
    mid_registry *registry;
    void *binding;
    mid_disconnect_callback *disconnect; /* NULL once it has succeeded */
    uint64_t users;
    char name[MID_MAX_REGISTRY_NAME_BYTES + 1]; /* "" after a last release that failed */
};

struct list {
    _Atomic pid_t holder; /* so that the child of a fork can tell that the lock is not its own */
    struct listing *first;
};

struct list own_list __asm__("midp_own_list") __attribute__((used, visibility("hidden")));
DEFINE_NOTE(NOTE_OF_REGISTRIES, "midp_own_list");

/* NULL if a linker script has dropped the note. */
static struct list *find_list(void)
{
    /* Remembered, since a fork can leave the lock of dl_iterate_phdr() held in the child. */
    static struct list *_Atomic found;
    struct list *first = atomic_load_explicit(&found, memory_order_relaxed);
    if (!first) {
        first = variable_of_first_copy(NOTE_OF_REGISTRIES);
        atomic_store_explicit(&found, first, memory_order_relaxed);
    }
    return first;
}

/* Each change is whole after any one store, so a fork may come at any time. */
static struct list *lock_list(struct list *list)
{
    const pid_t self = getpid();
    while (list && atomic_exchange_explicit(&list->holder, self, memory_order_acquire) == self)
        clock_nap(LOCK_NAP_NS, LOCK_NAP_NS);
    return list;
}

static mid_status unlock_list(struct list *list, mid_status status)
{
    atomic_store_explicit(&list->holder, 0, memory_order_release);
    return status;
}

/* A registry that could not follow a fork has no name in the child, so another can take it. */
static bool is_named(const struct listing *listing, const char *name)
{
    return name && strcmp(listing->name, name) == 0 &&
           mid_synchronize_poll(listing->registry, 0) != MID_E_FORKED;
}

/* The link to the first listing with that name or that registry, or the one at the end. */
static struct listing **link_to(struct list *list, const char *name, const mid_registry *registry)
{
    struct listing **link = &list->first;
    while (*link && (*link)->registry != registry && !is_named(*link, name))
        link = &(*link)->next;
    return link;
}

static mid_status check_name(const char *name)
{
    if (!name || !*name)
        return MID_E_ARGUMENT;
    const size_t length = strnlen(name, MID_MAX_REGISTRY_NAME_BYTES + 1);
    return length > MID_MAX_REGISTRY_NAME_BYTES ? MID_E_LIMIT : MID_OK;
}

static void set_published(mid_registry *registry, bool value)
{
    atomic_store_explicit(&header_of(registry)->is_published, value, memory_order_relaxed);
}

static mid_status add(struct listing *listing)
{
    struct list *list = lock_list(find_list());
    if (!list)
        return MID_E_UNSUPPORTED;
    struct listing **link = link_to(list, listing->name, listing->registry);
    if (*link)
        return unlock_list(list, MID_E_BUSY);
    set_published(listing->registry, true);
    atomic_signal_fence(memory_order_release);
    *link = listing;
    return unlock_list(list, MID_OK);
}

mid_status mid_registry_publish(mid_registry *registry, const mid_publication *publication)
{
    PASS_ON(registry, mid_registry_publish, registry, publication);
    mid_publication ours;
    mid_status status = publication ? midp_check_process(registry) : MID_E_ARGUMENT;
    if (status == MID_OK)
        status = SIZED_READ(mid_publication, &ours, publication, publication->size);
    if (status == MID_OK)
        status = check_name(ours.name);
    if (status != MID_OK)
        return status;
    DEFER_CANCELLATION;
    struct listing *listing = malloc(sizeof *listing);
    if (!listing)
        return MID_E_NO_MEMORY;
    *listing = (struct listing){NULL, registry, ours.binding, ours.disconnect, 1, ""};
    memcpy(listing->name, ours.name, strlen(ours.name));
    keep_loaded(&midp_calls);
    keep_loaded((const void *)ours.disconnect);
    keep_loaded((const void *)registry->reclaim.callbacks.on_metadata_free);
    keep_loaded((const void *)registry->base.doorbell.on_work);
    status = add(listing);
    if (status != MID_OK)
        free(listing);
    return status;
}

mid_status mid_registry_acquire(const char *name, mid_registry **registry, void **binding)
{
    mid_status status = registry ? check_name(name) : MID_E_ARGUMENT;
    if (status != MID_OK)
        return status;
    DEFER_CANCELLATION;
    struct list *list = lock_list(find_list());
    if (!list)
        return MID_E_UNSUPPORTED;
    struct listing *listing = *link_to(list, name, NULL);
    if (!listing)
        return unlock_list(list, MID_E_INVALID);
    listing->users++;
    *registry = listing->registry;
    if (binding)
        *binding = listing->binding;
    return unlock_list(list, MID_OK);
}

/* Out of the list meanwhile, since a new registry may get the address of this one. */
static mid_status take_down(struct listing *listing, uint32_t timeout_ms)
{
    mid_status status =
        listing->disconnect ? listing->disconnect(listing->binding, timeout_ms) : MID_OK;
    if (status != MID_OK)
        return status;
    listing->disconnect = NULL;
    set_published(listing->registry, false);
    status = mid_registry_destroy(listing->registry);
    if (status != MID_OK)
        set_published(listing->registry, true);
    return status;
}

mid_status mid_registry_release(mid_registry *registry, uint32_t timeout_ms)
{
    PASS_ON(registry, mid_registry_release, registry, timeout_ms);
    if (!registry || midp_check_process(registry) != MID_OK)
        return registry ? MID_E_FORKED : MID_OK;
    DEFER_CANCELLATION;
    struct list *list = lock_list(find_list());
    if (!list)
        return MID_E_ARGUMENT;
    struct listing **link = link_to(list, NULL, registry), *listing = *link;
    if (!listing || --listing->users > 0)
        return unlock_list(list, listing ? MID_OK : MID_E_ARGUMENT);
    *link = listing->next;
    unlock_list(list, MID_OK);

    const mid_status status = take_down(listing, timeout_ms);
    if (status == MID_OK) {
        free(listing);
        return MID_OK;
    }
    lock_list(list);
    *listing =
        (struct listing){list->first, registry, listing->binding, listing->disconnect, 1, ""};
    atomic_signal_fence(memory_order_release);
    list->first = listing;
    return unlock_list(list, status);
}
