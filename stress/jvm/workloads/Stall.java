package workloads;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/**
 * Nearly all the time is one cache miss, in fetch(), which the JIT inlines into search(). The next
 * instruction is search()'s own, and that is where a timer's signal comes.
 */
final class Stall {
    private static final int CELLS = 1 << 22, LINE = 8;

    private Stall() {}

    /** The cells form one ring in a random order, with a cell in each cache line. */
    static void run(int count) {
        List<Integer> order = new ArrayList<>();
        for (int cell = 0; cell < CELLS; cell += LINE) order.add(cell);
        Collections.shuffle(order, new Random(1));
        long[] cells = new long[CELLS];
        for (int i = 0; i < order.size(); i++) cells[order.get(i)] = order.get((i + 1) % order.size());
        long at = 0;
        for (long n = 0; n < 10_000L * count; n++) at = search(cells, at, n % CELLS);
        Answer.result = at;
    }

    private static long search(long[] cells, long at, long wanted) {
        long next = fetch(cells, at);
        if (next == wanted) Answer.result++;
        return next;
    }

    private static long fetch(long[] cells, long at) {
        return cells[(int) at];
    }
}
