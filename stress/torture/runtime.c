#include "runtime.h"

#include "timing.h"

/* Waking from a nap preempts a reader at a random instruction, which few cores would not give. */
#define STEPS_BETWEEN_NAPS 48

/* All threads pause together, so that the collector falls asleep and no unload is unswept. */
#define LULL_PERIOD_US 50000
#define LULL_US 10000

static void rest(void)
{
    long into_period = (long)((uint64_t)(seconds_now() * 1e6) % LULL_PERIOD_US);
    nap(into_period < LULL_US ? LULL_US - into_period : 500);
}

method_key pick_live_method(const struct loaded_class *klass, struct random *random)
{
    if (klass->value == 0)
        return 0;
    const struct block_record *block = klass->blocks[random_below(random, klass->block_count)];
    method_key key = first_key(block) + random_below(random, (uint32_t)recall(&block->count));
    return recall(&ledger_method(key)->ending_at) == 0 ? key : 0;
}

/* Skewed, so that some classes last a hundred times as long as others. */
static struct class_loader *pick_loader(struct runtime *runtime)
{
    uint32_t limit = 1 + random_below(runtime->random, LOADERS_PER_THREAD);
    return &runtime->loaders[random_below(runtime->random, limit)];
}

static struct loaded_class *pick_class(struct runtime *runtime, struct class_loader *loader)
{
    return &loader->classes[random_below(runtime->random, CLASSES_PER_LOADER)];
}

/* As when a collector has freed a method, and the unload of its class is still on its way. */
static method_key pick_victim(struct runtime *runtime, const struct loaded_class *heir)
{
    const struct loaded_class *klass = pick_class(runtime, pick_loader(runtime));
    method_key key = pick_live_method(klass, runtime->random);
    if (key == 0 || klass == heir || !one_in(runtime->random, 4))
        return 0;
    return recall(&metadata_at(recall(&ledger_method(key)->handle))->heir) == 0 ? key : 0;
}

static void replace_loader(struct runtime *runtime, struct class_loader *loader)
{
    unload_loader(runtime, loader);
    if (!one_in(runtime->random, 8))
        load_loader(loader);
    for (struct loaded_class *klass = loader->classes; klass < loader->classes + CLASSES_PER_LOADER;
         klass++)
        load_class(runtime, loader, klass, pick_victim(runtime, klass));
}

static void step(struct runtime *runtime)
{
    struct class_loader *loader = pick_loader(runtime);
    struct loaded_class *klass = pick_class(runtime, loader);
    method_key key = pick_live_method(klass, runtime->random);
    uint32_t choice = random_below(runtime->random, 100);
    if (key == 0 || choice < 50) {
        unload_class(runtime, klass);
        load_class(runtime, loader, klass, pick_victim(runtime, klass));
    } else if (choice < 58) {
        replace_loader(runtime, loader);
    } else if (choice < 72) {
        add_methods(runtime, loader, klass, pick_victim(runtime, klass));
    } else if (choice < 84) {
        rebind_method(runtime, key);
    } else if (choice < 96) {
        retire_method(runtime, key);
    } else {
        drop_lines(klass);
    }
}

void run_runtime(unsigned number, struct random *random)
{
    struct runtime runtime = {.random = random};
    for (unsigned place = 0; place < CODE_PLACES; place++)
        runtime.loaders[place / CLASSES_PER_LOADER].classes[place % CLASSES_PER_LOADER].place =
            number * CODE_PLACES + place;

    while (is_before(RUNTIME_STOPS)) {
        for (unsigned steps = 0; steps < STEPS_BETWEEN_NAPS; steps++)
            step(&runtime);
        deferred_poll(&runtime.deferred);
        rest();
    }
    for (unsigned loader = 0; loader < LOADERS_PER_THREAD; loader++)
        unload_loader(&runtime, &runtime.loaders[loader]);
    deferred_finish(&runtime.deferred);
}
