package workloads;

/** Allocates 300 MB in small arrays and 100 MB in large ones, headers included. */
public final class Allocations {
    public static void main(String[] arguments) {
        small();
        large();
    }

    private static void small() {
        for (int i = 0; i < 300_000; i++) Answer.garbage = new byte[1000 - 16];
    }

    private static void large() {
        for (int i = 0; i < 1000; i++) Answer.garbage = new long[(100_000 - 16) / 8];
    }
}
