/* Inlines liburcu's read side, so that the hash stand-in is as fast as it can be. */
#define _LGPL_SOURCE

#include "stand_ins.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <urcu/urcu-memb.h>

#include <urcu/rculfhash.h>

#define HUGE_PAGE ((size_t)2 << 20)

/* With the huge pages that the library asks for, or the comparison would flatter it. */
static void *allocate_huge(size_t size)
{
    size_t rounded = (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    void *memory = aligned_alloc(HUGE_PAGE, rounded);
    require(memory, "allocating memory");
    if (size > HUGE_PAGE)
        madvise(memory, rounded, MADV_HUGEPAGE);
    return memory;
}

mid_handle *raw_create(size_t methods)
{
    mid_handle *slots = allocate_huge(methods * sizeof *slots);
    for (size_t i = 0; i < methods; i++)
        slots[i] = handle_of_method(i);
    return slots;
}

void raw_resolve(const uint64_t *ids, size_t count, mid_handle *handles)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        handles[i] = *(const mid_handle *)ids[i];
}

struct node {
    struct cds_lfht_node link;
    uint64_t id;
    mid_handle handle;
};

static struct cds_lfht *table;
static struct node *nodes; /* by ID, with room for as many again */
static uint64_t next_id, id_limit;

static unsigned long hash_of(uint64_t id)
{
    /* Consecutive counters fill the buckets evenly as they are, and stay near each other. */
    return id;
}

static int has_id(struct cds_lfht_node *link, const void *id)
{
    return caa_container_of(link, struct node, link)->id == *(const uint64_t *)id;
}

static struct node *find(uint64_t id)
{
    struct cds_lfht_iter iterator;
    cds_lfht_lookup(table, hash_of(id), has_id, &id, &iterator);
    return (struct node *)cds_lfht_iter_get_node(&iterator);
}

void hash_create(size_t methods)
{
    unsigned long buckets = 1;
    while (buckets < methods)
        buckets *= 2;
    urcu_memb_register_thread();
    table = cds_lfht_new_flavor(buckets, buckets, buckets, 0, &urcu_memb_flavor, NULL);
    require(table, "creating the hash table");
    id_limit = 2 * methods;
    nodes = allocate_huge(id_limit * sizeof *nodes);
}

uint64_t hash_add_class(size_t class_number)
{
    uint64_t first_id = next_id;
    require(first_id + CLASS_METHODS <= id_limit, "finding room in the hash table");
    urcu_memb_read_lock();
    for (size_t i = 0; i < CLASS_METHODS; i++, next_id++) {
        nodes[next_id] = (struct node){
            .id = next_id, .handle = handle_of_method(class_number * CLASS_METHODS + i)};
        cds_lfht_add(table, hash_of(next_id), &nodes[next_id].link);
    }
    urcu_memb_read_unlock();
    return first_id;
}

void hash_remove_class(uint64_t first_id)
{
    urcu_memb_read_lock();
    for (uint64_t id = first_id; id < first_id + CLASS_METHODS; id++)
        require(cds_lfht_del(table, &find(id)->link) == 0, "removing from the hash table");
    urcu_memb_read_unlock();
}

void hash_resolve(const uint64_t *ids, size_t count, mid_handle *handles)
{
    urcu_memb_read_lock();
    for (size_t i = 0; i < count; i++) {
        const struct node *node = find(ids[i]);
        handles[i] = node ? node->handle : 0;
    }
    urcu_memb_read_unlock();
}
