/* Changes to a class that stays loaded. */
#include "runtime.h"

void rebind_method(struct runtime *runtime, method_key key)
{
    struct method_record *method = ledger_method(key);
    mid_handle old = recall(&method->handle), moved = metadata_create(key);
    atomic_store_explicit(&method->bound_at, 0, memory_order_seq_cst);
    expect("mid_method_rebind", IN_LIBRARY(mid_method_rebind(world.registry, id_of(key), moved)),
           MID_OK);
    note(&method->handle, moved);
    moment now = ledger_tick();
    note(&method->bound_at, now);
    note(&metadata_at(old)->left_at, now);
    deferred_add(&runtime->deferred, old);

    mid_id found = 0;
    expect("mid_method_find", IN_LIBRARY(mid_method_find(world.registry, moved, &found)), MID_OK);
    if (found != id_of(key))
        violated_by(WRONG_ID, "a method's ID changed when it moved", id_of(key), key);
    count(REBINDS, 1);
}

void retire_method(struct runtime *runtime, method_key key)
{
    struct method_record *method = ledger_method(key);
    note_once(&method->ending_at, ledger_tick());
    expect("mid_method_retire", IN_LIBRARY(mid_method_retire(world.registry, id_of(key))), MID_OK);
    note_once(&method->ended_at, ledger_tick());
    deferred_add(&runtime->deferred, recall(&method->handle));
    note(&method->handle, 0);
    count(RETIRES, 1);
}

void drop_lines(const struct loaded_class *klass)
{
    for (unsigned i = 0; i < klass->block_count; i++)
        note_once(&klass->blocks[i]->lines_dropping_at, ledger_tick());
    expect("mid_class_drop_lines", IN_LIBRARY(mid_class_drop_lines(world.registry, klass->value)),
           MID_OK);
    /* A block with no live method left has gone from the class, and keeps its lines. */
    for (unsigned i = 0; i < klass->block_count; i++) {
        struct block_record *block = klass->blocks[i];
        for (unsigned offset = 0; offset < recall(&block->count); offset++) {
            if (recall(&block->methods[offset].ending_at) == 0)
                note_once(&block->lines_dropped_at, ledger_tick());
        }
    }
    count(LINE_DROPS, 1);
}
