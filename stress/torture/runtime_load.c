/* Registering loaders, classes and methods. */
#include "audit.h"
#include "rivals.h"
#include "runtime.h"

struct definition {
    struct block_record *block;
    struct loaded_class *klass;
    method_key victim;
    size_t count; /* the block's methods, and perhaps one that the class has already */
    mid_method_def methods[MAX_METHODS + 1];
    struct name names[MAX_METHODS];
    mid_line lines[MAX_METHODS][MAX_LINES];
    struct outcome {
        mid_status status;
        mid_id ids[MAX_METHODS + 1];
    } own, rivals;
};

static bool was_registered(const char *call, mid_status status)
{
    if (status != MID_E_LIMIT || world.scenario->registry.max_blocks == 0)
        return expect(call, status, MID_OK);
    count(FULL_REGISTRIES, 1);
    return false;
}

void load_loader(struct class_loader *loader)
{
    mid_loader value;
    loader->name = name_of(ledger_tick());
    if (was_registered("mid_loader_register",
                       IN_LIBRARY(mid_loader_register(world.registry, loader->name.text, &value))))
        loader->value = value;
}

static mid_handle inherit_handle(method_key victim, method_key heir)
{
    struct method_record *method = ledger_method(victim);
    note(&metadata_at(recall(&method->handle))->heir, heir);
    note_once(&method->ending_at, ledger_tick());
    return recall(&method->handle);
}

static void define_method(struct definition *definition, unsigned offset)
{
    method_key key = first_key(definition->block) + offset;
    definition->names[offset] = name_of(key);
    for (uint32_t position = 0; position < MAX_LINES; position++)
        definition->lines[offset][position] = line_of(key, position);
    bool inherits = offset == 0 && definition->victim != 0;
    definition->methods[offset] = (mid_method_def){
        .handle = inherits ? inherit_handle(definition->victim, key) : metadata_create(key),
        .name = definition->names[offset].text,
        .signature = definition->klass->name.text,
        .lines = definition->lines[offset],
        .line_count = line_count_of(key),
        .modifiers = modifiers_of(key),
        .word = word_of(key),
    };
}

/* False while the ledger is full, which holds the runtime back until the collector catches up. */
static bool define(struct definition *definition, struct loaded_class *klass, method_key victim,
                   struct random *random)
{
    definition->klass = klass;
    definition->victim = victim;
    definition->count = 1 + random_below(random, MAX_METHODS);
    definition->block = ledger_open((unsigned)definition->count);
    for (unsigned offset = 0; definition->block && offset < definition->count; offset++)
        define_method(definition, offset);
    return definition->block != NULL;
}

static void abandon(const struct definition *definition)
{
    for (unsigned offset = definition->victim != 0; offset < recall(&definition->block->count);
         offset++)
        metadata_free(definition->methods[offset].handle);
    ledger_close(definition->block);
}

static void commit(const struct definition *definition, const struct class_loader *loader)
{
    struct block_record *block = definition->block;
    struct loaded_class *klass = definition->klass;
    const mid_id *ids = definition->own.ids;
    moment now = ledger_tick();
    if (definition->victim != 0) {
        note_once(&ledger_method(definition->victim)->ended_at, now);
        note(&ledger_method(definition->victim)->handle, 0);
        count(REUSED_HANDLES, 1);
    }
    for (unsigned offset = 0; offset < recall(&block->count); offset++) {
        if (ids[0] == 0 || ids[offset] != ids[0] + offset)
            violated_by(WRONG_ID, "a block's IDs are 0 or not consecutive", ids[offset], 0);
        note(&block->methods[offset].handle, definition->methods[offset].handle);
        note(&block->methods[offset].bound_at, now);
    }
    note(&block->registered_at, now);
    note(&block->klass, klass->value);
    note(&block->loader, loader->value);
    note(&block->first_id, ids[0]);
    if (klass->block_count > 0)
        atomic_store_explicit(&klass->blocks[klass->block_count - 1]->next_of_class, block,
                              memory_order_release);
    klass->blocks[klass->block_count++] = block;
    audit_registered(ids[0], (unsigned)recall(&block->count));
    code_publish(klass->place, block);
}

void load_class(struct runtime *runtime, const struct class_loader *loader,
                struct loaded_class *klass, method_key victim)
{
    struct definition definition = {0};
    if (!define(&definition, klass, victim, runtime->random))
        return;
    klass->name = name_of(first_key(definition.block));
    mid_class_def def = {
        .size = sizeof def,
        .loader = loader->value,
        .name = klass->name.text,
        .source_file = loader->name.text,
        .cookie = definition.block,
    };
    mid_status status =
        IN_LIBRARY(mid_class_register(world.registry, &def, definition.methods, definition.count,
                                      sizeof(mid_method_def), definition.own.ids, &klass->value));
    if (was_registered("mid_class_register", status))
        commit(&definition, loader);
    else
        abandon(&definition);
}

static void add_absent(const struct definition *definition, struct outcome *outcome)
{
    outcome->status = IN_LIBRARY(
        mid_class_add_absent_methods(world.registry, definition->klass->value, definition->methods,
                                     definition->count, sizeof(mid_method_def), outcome->ids));
}

static void add_as_owner(void *definition)
{
    add_absent(definition, &((struct definition *)definition)->own);
}

static void add_as_rival(void *definition)
{
    add_absent(definition, &((struct definition *)definition)->rivals);
}

static void race_to_add(struct definition *definition, struct random *random)
{
    struct outcome *own = &definition->own, *rivals = &definition->rivals;
    method_key present = pick_live_method(definition->klass, random);
    if (present != 0)
        definition->methods[definition->count++] =
            (mid_method_def){.handle = recall(&ledger_method(present)->handle), .name = "again"};

    if (race(add_as_owner, add_as_rival, definition, THREAD_RIVAL, random) &&
        was_registered("mid_class_add_absent_methods", rivals->status)) {
        if (own->status == MID_E_LIMIT)
            *own = *rivals;
        if (memcmp(own->ids, rivals->ids, definition->count * sizeof(mid_id)) != 0)
            violated_by(WRONG_ID, "threads that raced to add methods got different IDs",
                        own->ids[0], first_key(definition->block));
        count(RACED_ADDS, 1);
    }
    if (own->status == MID_OK && present != 0 && own->ids[definition->count - 1] != id_of(present))
        violated_by(WRONG_ID, "a method that was present got a new ID", id_of(present), present);
}

void add_methods(struct runtime *runtime, const struct class_loader *loader,
                 struct loaded_class *klass, method_key victim)
{
    struct definition definition = {0};
    if (klass->block_count == MAX_CLASS_BLOCKS ||
        !define(&definition, klass, victim, runtime->random))
        return;
    if (one_in(runtime->random, 2))
        race_to_add(&definition, runtime->random);
    else
        definition.own.status = IN_LIBRARY(
            mid_class_add_methods(world.registry, klass->value, definition.methods,
                                  definition.count, sizeof(mid_method_def), definition.own.ids));
    if (was_registered("adding methods", definition.own.status))
        commit(&definition, loader);
    else
        abandon(&definition);
}
