/* Unloading classes and loaders, often in a race with another thread or a signal handler. */
#include "rivals.h"
#include "runtime.h"

struct unload {
    mid_loader loader; /* MID_NO_LOADER for one class */
    const struct loaded_class *classes;
    unsigned class_count;
    mid_status status;
};

struct unload_race {
    struct unload own, rivals;
};

static void date_methods(const struct unload *unload, bool returned)
{
    moment now = ledger_tick();
    for (unsigned i = 0; i < unload->class_count; i++) {
        const struct loaded_class *klass = &unload->classes[i];
        for (unsigned j = 0; j < klass->block_count; j++) {
            struct block_record *block = klass->blocks[j];
            for (unsigned offset = 0; offset < recall(&block->count); offset++) {
                struct method_record *method = &block->methods[offset];
                note_once(returned ? &method->ended_at : &method->ending_at, now);
            }
        }
    }
}

/* At once, while the other side of a race may be half-way through its call. */
static void check_unloaded(const struct unload *unload)
{
    struct batch batch;
    batch.count = 0;
    for (unsigned i = 0; i < unload->class_count; i++) {
        for (unsigned j = 0; j < unload->classes[i].block_count; j++) {
            method_key key = first_key(unload->classes[i].blocks[j]);
            batch_add(&batch, id_of(key), key);
        }
    }
    struct answers answers;
    resolve_in_section(MID_NO_AGENT, &batch, NO_PROMISE, &answers);
}

static void call_unload(struct unload *unload)
{
    unload->status = IN_LIBRARY(unload->loader != MID_NO_LOADER
                                    ? mid_loader_unload(world.registry, unload->loader)
                                    : mid_class_unload(world.registry, unload->classes->value));
    if (unload->status != MID_E_UNLOADED)
        expect("an unload", unload->status, MID_OK);
    date_methods(unload, true);
    check_unloaded(unload);
}

static void unload_as_owner(void *unloads)
{
    call_unload(&((struct unload_race *)unloads)->own);
}

static void unload_as_rival(void *unloads)
{
    call_unload(&((struct unload_race *)unloads)->rivals);
}

static void race_to_unload(struct unload_race *unloads, struct random *random)
{
    date_methods(&unloads->own, false);
    bool raced = false;
    if (one_in(random, 4))
        raced = race(unload_as_owner, unload_as_rival, unloads, ANY_RIVAL, random);
    else
        call_unload(&unloads->own);
    count(RACED_UNLOADS, raced);

    bool rival_won =
        raced && unloads->rivals.status == MID_OK && unloads->rivals.loader == unloads->own.loader;
    expect("an unload that one caller must win", unloads->own.status,
           rival_won ? MID_E_UNLOADED : MID_OK);
}

static void vacate(struct loaded_class *klass)
{
    for (unsigned i = 0; i < klass->block_count; i++) {
        code_bury(klass->blocks[i]);
        ledger_close(klass->blocks[i]);
    }
    *klass = (struct loaded_class){.place = klass->place};
}

void unload_class(struct runtime *runtime, struct loaded_class *klass)
{
    if (klass->value == 0)
        return;
    struct unload unload = {.classes = klass, .class_count = 1};
    race_to_unload(&(struct unload_race){unload, unload}, runtime->random);
    vacate(klass);
}

void unload_class_quietly(struct loaded_class *klass)
{
    if (klass->value == 0)
        return;
    struct unload unload = {.classes = klass, .class_count = 1};
    date_methods(&unload, false);
    expect("mid_class_unload", mid_class_unload(world.registry, klass->value), MID_OK);
    date_methods(&unload, true);
    vacate(klass);
}

void unload_loader(struct runtime *runtime, struct class_loader *loader)
{
    if (loader->value == MID_NO_LOADER) {
        for (unsigned i = 0; i < CLASSES_PER_LOADER; i++)
            unload_class(runtime, &loader->classes[i]);
        return;
    }
    struct unload whole = {
        .loader = loader->value, .classes = loader->classes, .class_count = CLASSES_PER_LOADER};
    struct unload one_class = {.classes = loader->classes, .class_count = 1};
    bool against_class = loader->classes->value != 0 && one_in(runtime->random, 2);
    race_to_unload(&(struct unload_race){whole, against_class ? one_class : whole},
                   runtime->random);
    for (unsigned i = 0; i < CLASSES_PER_LOADER; i++)
        vacate(&loader->classes[i]);
    loader->value = MID_NO_LOADER;
    count(LOADER_UNLOADS, 1);
}
