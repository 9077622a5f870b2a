/* What every part of a registry shares: the mutex, the accounts and the collector's doorbell. */
#ifndef MIDP_BASE_H
#define MIDP_BASE_H

#include "base/accounts.h"
#include "base/doorbell.h"
#include "base/lock.h"
#include "base/process.h"

struct base {
    struct process process;
    struct doorbell doorbell;
    _Alignas(CACHE_LINE) struct lock lock;
    struct accounts accounts;
};

#endif
