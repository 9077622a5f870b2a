/* What the benchmarks register. */
#include "bench.h"

bool signatures_all_differ;

mid_registry *create_registry(uint32_t flags)
{
    mid_registry *registry;
    check(mid_registry_create(&(mid_registry_options){sizeof(mid_registry_options), .flags = flags},
                              &registry));
    return registry;
}

mid_agent attach_agent(mid_registry *registry)
{
    mid_agent agent;
    mid_agent_options options = {sizeof options, "bench", mid_hold_if_captured, NULL};
    check(mid_agent_attach(registry, &options, &agent));
    return agent;
}

mid_handle handle_of_method(size_t method_number)
{
    /* Spaced like HotSpot's Method objects. */
    return 0x7F0000000000 + method_number * 88;
}

mid_class register_methods(mid_registry *registry, mid_loader loader, size_t first_method,
                           size_t count, mid_id *ids)
{
    static const char name[] = "handleNextRequest";
    static const char signatures[CLASS_METHODS][35] = {
        "(Ljava/lang/String;I)Ljava/io/File", "(Ljava/lang/String;J)Ljava/io/File",
        "(Ljava/lang/Object;I)Ljava/net/URL", "(Ljava/util/Locale;)Ljava/util/Map",
        "(Ljava/lang/Thread;Z)Ljava/net/URI", "(Ljava/util/Random;)Ljava/util/Set",
        "(Ljava/lang/Number;D)Ljava/io/File", "(Ljava/lang/Module;I)Ljava/net/URI",
        "(Ljava/lang/Double;F)Ljava/net/URL"};
    _Static_assert(sizeof name - 1 + sizeof *signatures - 1 == 51, "about the JDK's average");
    const size_t distinct = signatures_all_differ ? CLASS_METHODS : CLASS_METHODS - 2;
    mid_method_def methods[CLASS_METHODS];
    for (size_t i = 0; i < count; i++)
        methods[i] = (mid_method_def){handle_of_method(first_method + i), name,
                                      signatures[i % distinct], .modifiers = 1};
    mid_class_def def = {sizeof def, loader, .name = "com/example/service/RequestHandler",
                         .source_file = "RequestHandler.java"};
    mid_class klass;
    check(mid_class_register(registry, &def, methods, count, sizeof *methods, ids, &klass));
    return klass;
}

mid_class register_class_in(mid_registry *registry, mid_loader loader, size_t class_number,
                            mid_id *ids)
{
    return register_methods(registry, loader, class_number * CLASS_METHODS, CLASS_METHODS, ids);
}

mid_class register_class(mid_registry *registry, size_t class_number, mid_id *ids)
{
    return register_class_in(registry, MID_NO_LOADER, class_number, ids);
}
