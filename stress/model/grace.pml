/* read/readers.c and read/grace.c, over ck_epoch. A caller has the variables `seen` or `scanned`. */

#define READERS 2
#define GRACE_TICKS (BROKEN == one_tick -> 1 : 2)

byte epoch;
bool ticking;
bool reader_active[READERS];
byte reader_epoch[READERS];

/* ck_epoch_begin(): the record is active, with its old epoch, before it has read the new one. */
inline read_begin(reader)
{
    reader_active[reader] = true;
    seen = epoch;
    atomic { reader_epoch[reader] = seen; seen = 0 }
}

inline read_end(reader)
{
    reader_active[reader] = false;
    reader_epoch[reader] = 0
}

/* Ticks if every open section has seen the present epoch. The scan is not one step. */
inline try_tick()
{
    if
    :: atomic { !ticking -> ticking = true }
        do
        :: atomic {
            scanned < READERS && (!reader_active[scanned] || reader_epoch[scanned] == epoch) ->
            scanned++
        }
        :: atomic { scanned == READERS -> epoch++; break }
        :: else -> break
        od;
        atomic { scanned = 0; ticking = false }
    :: else
    fi
}

inline grace_start(grace)
{
    grace = epoch + GRACE_TICKS;
    try_tick()
}

inline grace_wait(grace)
{
    do
    :: atomic { epoch >= grace -> grace = 0; break }
    :: else -> try_tick()
    od
}
