#include "round.h"

#include "agent.h"
#include "audit.h"
#include "host_collector.h"
#include "reader.h"
#include "runtime.h"
#include "script.h"
#include "table.h"
#include "timing.h"

#include <errno.h>

#define RESERVED_BYTES_PER_METHOD 32

struct world world;

static struct crew collectors, agents, runtimes, readers, troublemakers;

static void enter_phase(enum phase phase)
{
    atomic_store_explicit(&world.phase, phase, memory_order_release);
    watchdog_beat();
}

static bool host_collects(void)
{
    return world.scenario->registry.flags & MID_HOST_COLLECTS;
}

static void create_registry(struct random *seeds)
{
    mid_registry_options chosen = world.scenario->registry;
    chosen.size = sizeof chosen;
    chosen.flags |= options.reclaim ? MID_RECLAIM : 0;
    chosen.on_metadata_free = metadata_on_notice;
    chosen.on_work = host_collects() ? wake_host_collector : NULL;
    chosen.seed = chosen.seed ? chosen.seed : random_word(seeds) | 1;
    mid_status status = mid_registry_create(&chosen, &world.registry);
    require(status == MID_E_NO_MEMORY ? ENOMEM : 0, "create a registry");
    require(status == MID_OK ? 0 : EAGAIN, "create a registry");
    count(REGISTRIES, 1);
}

static void reserve(uint32_t methods)
{
    expect(
        "mid_registry_reserve",
        mid_registry_reserve(world.registry, methods, (size_t)methods * RESERVED_BYTES_PER_METHOD),
        MID_OK);
    audit_reserved();
}

static void make_trouble(unsigned number, struct random *random)
{
    (void)number;
    while (is_before(RUNTIME_STOPS))
        world.scenario->trouble(random);
}

void round_start(struct random *seeds)
{
    enter_phase(RUNNING);
    ledger_reset();
    code_reset();
    seats_reset();
    units_reset();
    places_reset();
    audit_reset();
    host_collectors_reset();
    sampler_seed(random_word(seeds));
    create_registry(seeds);
    if (has_scripts())
        reserve(world.scenario->reserved_methods);
    if (world.scenario->has_table)
        table_create();

    crew_start(&collectors, host_collects() ? HOST_COLLECTORS : 0, run_host_collector, seeds);
    crew_start(&agents, seat_count, run_agent, seeds);
    crew_start(&runtimes, options.threads, run_runtime, seeds);
    crew_start(&readers, options.threads, run_reader, seeds);
    crew_start(&troublemakers, world.scenario->trouble ? 1 : 0, make_trouble, seeds);
}

/* Until now, some other call would soon have woken a collector that an unload left asleep. */
static void check_unload_wakes_collector(struct random *random)
{
    struct runtime runtime = {.random = random};
    struct class_loader *loader = &runtime.loaders[0];
    load_class(&runtime, loader, &loader->classes[0], 0);
    nap(FALLING_ASLEEP_US);
    unload_class_quietly(&loader->classes[0]);
    audit_callbacks();
}

void round_finish(struct random *seeds)
{
    enter_phase(RUNTIME_STOPS);
    crew_join(&troublemakers);
    crew_join(&readers);
    crew_join(&runtimes);
    units_finish();
    audit_callbacks();

    enter_phase(AGENTS_STOP);
    crew_join(&agents);
    if (world.scenario->has_table)
        table_destroy();
    audit_remains(); /* which also leaves the collector nothing to stay awake for */
    check_unload_wakes_collector(seeds);
    if (has_scripts())
        check_sighting_wakes_collector(seeds);
    audit_remains();

    if (has_scripts())
        units_leave_one_live();

    enter_phase(COLLECTORS_STOP);
    host_collectors_wake_all();
    crew_join(&collectors);
    expect("mid_registry_destroy", mid_registry_destroy(world.registry), MID_OK);
    world.registry = NULL;
    units_audit();
}
