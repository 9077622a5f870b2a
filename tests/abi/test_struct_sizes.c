/*
 * The library keeps within the size that a caller gives, also once its own structs have grown. Each
 * struct ends where a page that cannot be touched begins.
 */
#include "support.h"

#include <methodid/sampler.h>
#include <methodid/samples.h>

#include <sys/mman.h>
#include <unistd.h>

static void *at_the_edge(const void *value, size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(pages + page, page, PROT_NONE), 0);
    return memcpy(pages + page - size, value, size);
}

#define GUARDED(type, ...) at_the_edge(&(type){__VA_ARGS__}, sizeof(type))

static mid_registry *registry;
static mid_id ids[2];

static void create_with_a_class(void)
{
    assert_ok(mid_registry_create(GUARDED(mid_registry_options, sizeof(mid_registry_options),
                                          MID_RECLAIM | MID_HOST_COLLECTS, .seed = 77),
                                  &registry));
    typedef mid_method_def two_methods[2];
    const mid_method_def *methods =
        GUARDED(two_methods, {1, "one", .modifiers = 8}, {2, "two", .modifiers = 9});
    mid_class klass;
    assert_ok(mid_class_register(registry,
                                 GUARDED(mid_class_def, sizeof(mid_class_def), .name = "Old"),
                                 methods, 1, sizeof *methods, ids, &klass));
    assert_ok(mid_class_add_absent_methods(registry, klass, methods, 2, sizeof *methods, ids));
    assert_int_equal(ids[0] >> 40, 77);
}

TEST(methods_go_in_and_come_out)
{
    create_with_a_class();
    typedef mid_method_info two_infos[2];
    mid_method_info *infos = GUARDED(two_infos, {0}), *last = &infos[1];
    mid_section section = begin(registry, MID_NO_AGENT);
    assert_ok(mid_resolve_batch(&section, ids, 2, infos, sizeof *infos));
    assert_string_equal(infos[0].name, "one");
    assert_int_equal(last->modifiers, 9);
    assert_ok(mid_resolve(&section, ids[0], last, sizeof *last));
    assert_int_equal(last->modifiers, 8);
    assert_int_equal(mid_resolve(&section, 0, last, sizeof *last), MID_E_INVALID);
    mid_read_end(&section);

    char names[64];
    assert_ok(mid_resolve_copy(registry, ids[1], names, sizeof names, last, sizeof *last));
    assert_string_equal(last->class_name, "Old");
    assert_int_equal(mid_line_at(last, 0), 0);
    destroy(registry);
}

static void ignore_event(void *context, const mid_event *event)
{
    (void)context, (void)event;
}

TEST(agents_attach_and_diagnostics_fill_their_structs)
{
    create_with_a_class();
    mid_agent agent;
    assert_ok(mid_agent_attach(
        registry, GUARDED(mid_agent_options, sizeof(mid_agent_options), .name = "old"), &agent));
    mid_stats *stats = GUARDED(mid_stats, 0);
    assert_ok(mid_registry_stats(registry, stats, sizeof *stats));
    assert_int_equal(stats->live_methods, 2);
    assert_int_equal(stats->agents_without_callback, 1);
    assert_int_equal(mid_registry_stats(registry, stats, 8), MID_E_ARGUMENT);

    mid_memory *memory = GUARDED(mid_memory, 0), *baseline = GUARDED(mid_memory, 0);
    assert_ok(mid_memory_usage(registry, memory, sizeof *memory));
    assert_ok(mid_events_start(registry, ignore_event, NULL, 0, baseline, sizeof *baseline));
    assert_int_equal(memory->total, stats->total_bytes);
    assert_memory_equal(memory, baseline, sizeof *memory);

    mid_description *description = GUARDED(mid_description, 0);
    assert_ok(mid_describe(registry, ids[1], description, sizeof *description));
    assert_string_equal(description->text, "ID of live method Old.two");
    destroy(registry);
}

TEST(a_sighting_goes_in_and_comes_out)
{
    create_with_a_class();
    assert_ok(mid_registry_reserve(registry, 1, 16));
    mid_method_info *info = GUARDED(mid_method_info, 0);
    mid_section section = begin(registry, attach_holder(registry));
    assert_ok(mid_resolve(&section, ids[0], info, sizeof *info));
    const mid_sighting *sighting =
        GUARDED(mid_sighting, sizeof(mid_sighting), 3, info->klass, .name = "new", .modifiers = 7);
    mid_id id;
    assert_ok(mid_capture_method(&section, sighting, &id));
    assert_ok(mid_resolve(&section, id, info, sizeof *info));
    assert_string_equal(info->name, "new");
    assert_string_equal(info->class_name, "Old");
    assert_int_equal(info->modifiers, 7);
    mid_read_end(&section);
    destroy(registry);
}

TEST(a_sampler_takes_its_options)
{
    mid_sampler *sampler;
    const mid_sampler_options *options =
        GUARDED(mid_sampler_options, sizeof(mid_sampler_options), .percent = 101);
    assert_int_equal(mid_sampler_create(options, &sampler), MID_E_LIMIT);
}

TEST(a_table_takes_its_options_and_samples)
{
    create_with_a_class();
    mid_samples *table;
    assert_ok(mid_samples_create(
        registry, GUARDED(mid_samples_options, .size = sizeof(mid_samples_options)), &table));
    assert_ok(mid_samples_add(table, GUARDED(mid_sample, sizeof(mid_sample), ids, .depth = 2)));
    mid_samples_stats *stats = GUARDED(mid_samples_stats, 0);
    assert_ok(mid_samples_get_stats(table, stats, sizeof *stats));
    assert_int_equal(stats->added, 1);
    assert_ok(mid_samples_destroy(table));
    destroy(registry);
}

#ifdef WITH_JVMTI
#include <methodid/jvm.h>

/* A JVM that is still in Agent_OnLoad, and agrees to everything. */
static jvmtiError agree(void)
{
    return JVMTI_ERROR_NONE;
}

static jvmtiError JNICALL get_phase(jvmtiEnv *jvmti, jvmtiPhase *phase)
{
    (void)jvmti;
    *phase = JVMTI_PHASE_ONLOAD;
    return JVMTI_ERROR_NONE;
}

static jint JNICALL get_env(JavaVM *vm, void **env, jint version)
{
    (void)vm, (void)version;
    static union {
        struct jvmtiInterface_1_ named;
        jvmtiError (*each[sizeof(struct jvmtiInterface_1_) / sizeof(void *)])(void);
    } functions;
    static jvmtiEnv jvmti = &functions.named;
    for (size_t i = 0; i < COUNT_OF(functions.each); i++)
        functions.each[i] = agree;
    functions.named.GetPhase = get_phase;
    *env = &jvmti;
    return JNI_OK;
}

TEST(the_binding_connects_and_counts)
{
    create_with_a_class();
    JavaVM vm = &(const struct JNIInvokeInterface_){.GetEnv = get_env};
    mid_jvmti *binding;
    assert_ok(mid_jvmti_connect(
        &vm, registry, GUARDED(mid_jvmti_options, .size = sizeof(mid_jvmti_options)), &binding));
    mid_jvmti_stats *stats = GUARDED(mid_jvmti_stats, .failures = 1);
    assert_ok(mid_jvmti_get_stats(binding, stats, sizeof *stats));
    assert_int_equal(stats->failures, 0);
    assert_ok(mid_jvmti_disconnect(binding, PATIENCE_MS));
    destroy(registry);
}

TEST(the_front_door_opens_and_counts)
{
    JavaVM vm = &(const struct JNIInvokeInterface_){.GetEnv = get_env};
    const mid_registry_options *own = GUARDED(mid_registry_options, .size = sizeof *own);
    mid_jvm *jvm;
    assert_ok(mid_jvm_open(
        &vm, GUARDED(mid_jvm_options, sizeof(mid_jvm_options), .own_registry = own), &jvm, NULL));
    mid_jvm_event *event = GUARDED(mid_jvm_event, sizeof *event, .weight = 7);
    assert_int_equal(mid_jvm_record(jvm, event), MID_E_PENDING);
    assert_int_equal(event->outcome, MID_JVM_STARTING);
    mid_jvm_stats *stats = GUARDED(mid_jvm_stats, 0);
    assert_ok(mid_jvm_get_stats(jvm, stats, sizeof *stats));
    assert_int_equal(stats->waiting_weight, 7);
    assert_ok(mid_jvm_close(jvm, 0));
}
#define BINDING_TESTS                                                                              \
    cmocka_unit_test(the_binding_connects_and_counts),                                             \
        cmocka_unit_test(the_front_door_opens_and_counts)
#else
#define BINDING_TESTS
#endif

RUN_TESTS(cmocka_unit_test(methods_go_in_and_come_out),
          cmocka_unit_test(agents_attach_and_diagnostics_fill_their_structs),
          cmocka_unit_test(a_sighting_goes_in_and_comes_out),
          cmocka_unit_test(a_sampler_takes_its_options),
          cmocka_unit_test(a_table_takes_its_options_and_samples), BINDING_TESTS)
