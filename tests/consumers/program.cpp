// The headers as C++ sees them.
#include <methodid/diagnostics.h>
#include <methodid/methodid.h>
#if __has_include(<methodid/native.h>)
#include <methodid/native.h>
#endif

#include <iostream>
#include <memory>

int main()
{
    mid_registry *created;
    if (mid_registry_create(nullptr, &created) != MID_OK)
        return 1;
    std::unique_ptr<mid_registry, decltype(&mid_registry_destroy)> registry(created,
                                                                            mid_registry_destroy);
    mid_class_def def{};
    def.size = sizeof def;
    def.name = "Widget";
    mid_method_def method{};
    method.handle = 1;
    method.name = "draw";
    mid_id id;
    mid_class klass;
    if (mid_class_register(registry.get(), &def, &method, 1, sizeof method, &id, &klass) != MID_OK)
        return 1;
    std::cout << mid_debug(registry.get(), id) << '\n';
}
