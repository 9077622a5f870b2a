#include "calls.h"

struct definitions {
    size_t count;
    mid_handle handles[BLOCK_METHODS];
    mid_method_def methods[BLOCK_METHODS];
    char names[BLOCK_METHODS][16];
    mid_line line;
    mid_id ids[BLOCK_METHODS];
};

/* Names and lines tell the block that the model will add next. A handle may be given twice. */
static void define(struct definitions *defined)
{
    *defined = (struct definitions){.count = below(BLOCK_METHODS + 1)};
    defined->line = (mid_line){0, (uint32_t)model.block_count + 1};
    for (size_t i = 0; i < defined->count; i++) {
        defined->handles[i] = 1 + below(HANDLES);
        defined->methods[i] = (mid_method_def){
            .handle = defined->handles[i],
            .name = spell(defined->names[i], 'm', model.block_count * BLOCK_METHODS + i),
            .lines = &defined->line,
            .line_count = 1,
        };
    }
}

static void add_block(struct model_class *klass, const mid_handle *handles, const mid_id *ids,
                      size_t count)
{
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(ids[i], ids[0] + i);
        for (struct model_block *block = model.blocks; block < end_of_blocks(); block++)
            assert_false(ids[i] - block->first_id < block->count);
    }
    model_add_block(klass, handles, count, ids[0]);
}

void call_register_loader(void)
{
    char name[16];
    struct model_loader *loader = &model.loaders[model.loader_count];
    assert_ok(mid_loader_register(subject.registry, spell(name, 'L', model.loader_count),
                                  &loader->value));
    loader->live = true;
    model.loader_count++;
}

void call_register_class(void)
{
    struct model_loader *loader =
        model.loader_count > 0 && below(4) > 0 ? &model.loaders[recent(model.loader_count)] : NULL;
    struct definitions defined;
    define(&defined);
    char name[16];
    struct model_class *klass = &model.classes[model.class_count];
    mid_class_def def = {sizeof def,
                         loader ? loader->value : MID_NO_LOADER,
                         spell(name, 'C', model.class_count),
                         NULL,
                         klass,
                         NULL};
    mid_status status = mid_class_register(subject.registry, &def, defined.methods, defined.count,
                                           sizeof(mid_method_def), defined.ids, &klass->value);
    assert_int_equal(status, !loader || loader->live ? MID_OK : MID_E_UNLOADED);
    if (status != MID_OK)
        return;
    klass->loader = loader;
    klass->live = true;
    model.class_count++;
    add_block(klass, defined.handles, defined.ids, defined.count);
}

void call_add_methods(void)
{
    struct model_class *klass = any_class();
    struct definitions defined;
    define(&defined);
    assert_int_equal(mid_class_add_methods(subject.registry, klass->value, defined.methods,
                                           defined.count, sizeof(mid_method_def), defined.ids),
                     klass->live ? MID_OK : MID_E_UNLOADED);
    if (klass->live)
        add_block(klass, defined.handles, defined.ids, defined.count);
}

void call_add_absent_methods(void)
{
    struct model_class *klass = any_class();
    struct definitions defined;
    define(&defined);
    mid_handle absent[BLOCK_METHODS];
    size_t absent_count = 0, last_absent = 0;
    for (size_t i = 0; i < defined.count; i++) {
        struct model_method present = model_find(defined.handles[i]);
        if (present.block && present.block->klass == klass)
            continue;
        spell(defined.names[i], 'm', model.block_count * BLOCK_METHODS + absent_count);
        absent[absent_count++] = defined.handles[last_absent = i];
    }
    assert_int_equal(mid_class_add_absent_methods(subject.registry, klass->value, defined.methods,
                                                  defined.count, sizeof(mid_method_def),
                                                  defined.ids),
                     klass->live ? MID_OK : MID_E_UNLOADED);
    if (!klass->live)
        return;
    model_add_block(klass, absent, absent_count, defined.ids[last_absent] + 1 - absent_count);
    for (size_t i = 0; i < defined.count; i++)
        assert_int_equal(defined.ids[i], model_id(model_find(defined.handles[i])));
}

void call_unload_class(void)
{
    struct model_class *klass = any_class();
    assert_int_equal(mid_class_unload(subject.registry, klass->value),
                     klass->live ? MID_OK : MID_E_UNLOADED);
    model_unload_class(klass);
}

void call_unload_loader(void)
{
    if (model.loader_count == 0)
        return;
    struct model_loader *loader = &model.loaders[recent(model.loader_count)];
    assert_int_equal(mid_loader_unload(subject.registry, loader->value),
                     loader->live ? MID_OK : MID_E_UNLOADED);
    model_unload_loader(loader);
}

void call_rebind(void)
{
    struct model_method method = any_method();
    mid_handle handle = 1 + below(HANDLES);
    assert_int_equal(mid_method_rebind(subject.registry, model_id(method), handle),
                     status_if_live(method));
    if (model_state(method) == MID_LIVE)
        model_rebind(method, handle);
}

void call_retire(void)
{
    struct model_method method = any_method();
    assert_int_equal(mid_method_retire(subject.registry, model_id(method)), status_if_live(method));
    model_retire(method);
}

void call_drop_lines(void)
{
    struct model_class *klass = any_class();
    assert_int_equal(mid_class_drop_lines(subject.registry, klass->value),
                     klass->live ? MID_OK : MID_E_UNLOADED);
    for (struct model_block *block = model.blocks; block < end_of_blocks(); block++)
        block->lines_dropped |= block->klass == klass && block->stage == STAGE_LIVE;
}

void on_notice(void *context, mid_class value, void *cookie)
{
    (void)context;
    struct model_class *klass = cookie;
    assert_true(subject.collecting);
    assert_int_equal(value, klass->value);
    assert_false(klass->live || klass->noticed);
    klass->noticed = true;
}
