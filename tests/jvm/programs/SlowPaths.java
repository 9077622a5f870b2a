package workloads;

import java.lang.management.ManagementFactory;

/** The time is in the barrier of store(), whose slow path the JIT puts beside the code of last(). */
public final class SlowPaths {
    private static final int[] COUNTS = new int[2];
    private static Object old;
    private static volatile int zero;

    private SlowPaths() {}

    public static void main(String[] arguments) {
        System.gc();
        while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < 1_000_000_000) loop(new Object());
    }

    /** The volatile read keeps the store in the loop. */
    private static void loop(Object young) {
        for (int i = 0; i < 100_000 + zero; i++) store(young);
        last();
    }

    private static void store(Object young) {
        old = young;
    }

    private static void last() {
        COUNTS[zero]++;
    }
}
