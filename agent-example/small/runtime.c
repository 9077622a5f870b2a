/* A tiny runtime with an unload hook. docs/runtime-authors.md quotes the marked part. */
#include <methodid/methodid.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct function {
    const char *name;
    unsigned calls;
};

struct module {
    mid_class klass;
    struct function function;
};

/* methodid: begin */
static mid_registry *registry;

static void free_module(void *context, mid_class klass, void *module)
{
    (void)context, (void)klass;
    free(module); /* no profiler is looking at its functions any more */
}

static mid_status start_runtime(void)
{
    mid_registry_options options = {
        .size = sizeof options, .flags = MID_RECLAIM, .on_metadata_free = free_module};
    return mid_registry_create(&options, &registry);
}

static mid_status on_load(struct module *module, const char *name)
{
    mid_class_def def = {.size = sizeof def, .name = name, .cookie = module};
    mid_method_def method = {.handle = (mid_handle)&module->function,
                             .name = module->function.name};
    return mid_class_register(registry, &def, &method, 1, sizeof method, NULL, &module->klass);
}

static mid_status on_unload(struct module *module)
{
    return mid_class_unload(registry, module->klass); /* free_module() follows */
}

/* Only for functions that are registered at first sight: room for the deepest stack. */
static mid_status reserve_for_samples(void)
{
    return mid_registry_reserve(registry, 2048, (size_t)2048 * 128);
}

/* In the profiler's signal handler, for each frame of the interrupted thread. */
static mid_status capture_frame(const mid_section *section, const struct module *module,
                                const struct function *function, mid_id *id)
{
    mid_sighting sighting = {.size = sizeof sighting,
                             .handle = (mid_handle)function,
                             .klass = module->klass,
                             .name = function->name};
    return mid_capture_method(section, &sighting, id);
}
/* methodid: end */

static void check(mid_status status)
{
    if (status != MID_OK) {
        fprintf(stderr, "%s\n", mid_status_text(status));
        exit(1);
    }
}

int main(void)
{
    check(start_runtime());
    check(reserve_for_samples());
    mid_agent profiler;
    check(mid_agent_attach(
        registry,
        &(mid_agent_options){sizeof(mid_agent_options), "profiler", mid_hold_if_captured, NULL},
        &profiler));
    struct module *module = calloc(1, sizeof *module);
    if (!module)
        return 1;
    module->function.name = "render";
    check(on_load(module, "template"));

    mid_id sample, sighted;
    struct function unregistered = {.name = "lambda"};
    mid_section section;
    mid_handle running = (mid_handle)&module->function;
    check(mid_read_begin(registry, profiler, &section));
    check(mid_capture(&section, &running, 1, sizeof running, &sample));
    check(capture_frame(&section, module, &unregistered, &sighted));
    mid_read_end(&section);
    check(on_unload(module));

    char names[64];
    mid_method_info info;
    check(mid_resolve_copy(registry, sighted, names, sizeof names, &info, sizeof info));
    if (info.state != MID_UNLOADED || strcmp(info.name, "lambda") != 0)
        return 1;
    check(mid_resolve_copy(registry, sample, names, sizeof names, &info, sizeof info));
    printf("%s.%s %s\n", info.class_name, info.name,
           info.state == MID_UNLOADED ? "unloaded" : "live");
    check(mid_registry_destroy(registry));
    return 0;
}
