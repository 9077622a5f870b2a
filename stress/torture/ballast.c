#include "ballast.h"

#include "audit.h"
#include "calls.h"
#include "timing.h"

#define NAME "ballast"
#define CLASSES 2048
#define LARGE_CLASS_METHODS 4096 /* the first class's; the others have up to 4 */
#define MOST_METHODS (LARGE_CLASS_METHODS + 4 * CLASSES)

static struct ballast_class {
    fact value; /* 0 once it has had its notice */
} classes[CLASSES];

static atomic_bool unloading;
static fact notices;
static mid_id ids[MOST_METHODS];
static mid_handle first_handle = 1; /* odd, unlike the address of any metadata */

static mid_handle handle_of(size_t method)
{
    return first_handle + 2 * method;
}

bool is_ballast(const mid_method_info *info)
{
    return strcmp(info->name, NAME) == 0;
}

bool ballast_takes_notice(mid_class klass, void *cookie)
{
    if ((uintptr_t)cookie - (uintptr_t)classes >= sizeof classes)
        return false;
    struct ballast_class *record = cookie;
    if (recall(&record->value) != klass || !atomic_load_explicit(&unloading, memory_order_acquire))
        violated(WRONG_CALLBACK, "a large loader's class had a notice twice, or too early", "");
    note(&record->value, 0);
    atomic_fetch_add_explicit(&notices, 1, memory_order_release);
    return true;
}

static void load_one_class(mid_loader loader, struct ballast_class *record, size_t first,
                           unsigned count)
{
    static mid_method_def methods[LARGE_CLASS_METHODS];
    for (size_t i = 0; i < count; i++)
        methods[i] = (mid_method_def){handle_of(first + i), .name = NAME};
    mid_class_def def = {sizeof def, loader, .cookie = record};
    mid_class klass = 0;
    expect("mid_class_register",
           IN_LIBRARY(mid_class_register(world.registry, &def, methods, count, sizeof *methods,
                                         &ids[first], &klass)),
           MID_OK);
    note(&record->value, klass);
    audit_registered(ids[first], count);
}

/* Returns the number of methods. */
static size_t load_classes(mid_loader loader, struct random *random)
{
    size_t methods = 0;
    for (size_t i = 0; i < CLASSES; i++) {
        unsigned count = i == 0 ? LARGE_CLASS_METHODS : 1 + random_below(random, 4);
        load_one_class(loader, &classes[i], methods, count);
        methods += count;
    }
    return methods;
}

static void check_handles(size_t methods, bool live)
{
    static mid_handle handles[MOST_METHODS];
    mid_section section;
    if (!begin_section(MID_NO_AGENT, &section))
        return;
    expect("mid_resolve_handles", IN_LIBRARY(mid_resolve_handles(&section, ids, methods, handles)),
           MID_OK);
    mid_read_end(&section);
    for (size_t i = 0; i < methods; i++) {
        if (handles[i] != (live ? handle_of(i) : 0)) {
            violated_by(live ? WRONG_STATE : LIVE_AFTER_UNLOAD,
                        "a large loader's method has the wrong handle", ids[i], 0);
            return;
        }
    }
}

void unload_ballast(struct random *random)
{
    mid_loader loader = MID_NO_LOADER;
    expect("mid_loader_register", mid_loader_register(world.registry, NAME, &loader), MID_OK);
    size_t methods = load_classes(loader, random);
    check_handles(methods, true);

    atomic_store_explicit(&unloading, true, memory_order_release);
    expect("mid_loader_unload", IN_LIBRARY(mid_loader_unload(world.registry, loader)), MID_OK);
    for (double began = seconds_now(); recall(&notices) < CLASSES; nap(random_below(random, 200))) {
        check_handles(methods, false);
        if (seconds_now() - began > options.patience)
            violated(MISSED_CALLBACK, "a large loader's class never had its notice", "");
    }
    atomic_store_explicit(&unloading, false, memory_order_release);
    note(&notices, 0);
    first_handle = handle_of(methods);
    count(LARGE_UNLOADS, 1);
}
