package workloads;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Work whose frames have the kinds that the JVM's options choose. Usage: Kinds METHOD */
public final class Kinds {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    private static final byte[] FROM = new byte[1 << 16], TO = new byte[FROM.length];
    private static volatile long result;

    private Kinds() {}

    public static void main(String[] arguments) throws Exception {
        Kinds.class.getDeclaredMethod(arguments[0]).invoke(null);
    }

    private static void repeat(Runnable work) {
        long end = THREADS.getCurrentThreadCpuTime() + 150_000_000;
        // Under an emulator the first round alone can take that long.
        for (int round = 0; round < 50 || THREADS.getCurrentThreadCpuTime() < end; round++) work.run();
    }

    static void compute() {
        repeat(Kinds::outer);
    }

    static void copyOnly() {
        System.arraycopy(FROM, 0, TO, 0, 1); // or copy() is compiled with a trap for an unlinked class
        repeat(Kinds::copy);
    }

    static void hashStrings() {
        java.util.Arrays.fill(FROM, (byte) 'x');
        repeat(() -> result = new String(FROM, java.nio.charset.StandardCharsets.ISO_8859_1).hashCode());
    }

    static void mix() {
        for (boolean isFirst : new boolean[] {true, false}) {
            repeat(() -> {
                if (isFirst) outer();
                else outer(10_000);
            });
        }
        copyOnly();
    }

    static void adaptOnly() {
        repeat(Kinds::adapt);
    }

    static void computeOnRequest() throws Exception {
        repeatOnRequest(Kinds::outer);
    }

    static void invokeOnRequest() throws Exception {
        MethodHandle handle = MethodHandles.identity(int.class);
        repeatOnRequest(() -> {
            try {
                for (int i = 0; i < 10_000; i++) result = (int) handle.invokeExact(i);
            } catch (Throwable failure) {
                throw new AssertionError(failure);
            }
        });
    }

    /** For the harness's Service: once at the start, and then for each line of the input. */
    private static void repeatOnRequest(Runnable work) throws Exception {
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
        do {
            repeat(work);
            System.out.println("ready");
        } while (requests.readLine() != null);
    }

    private static void outer() {
        result = inner(result | 1);
    }

    /** Reads as outer() does in a profile, but can be kept from the compiler. */
    private static void outer(int steps) {
        while (steps-- > 0) result++;
    }

    private static long inner(long state) {
        for (int i = 0; i < 50_000; i++) state = state * 6364136223846793005L + (state >>> 29);
        return state;
    }

    private static void adapt() {
        for (int i = 0; i < 10_000; i++) adapted(FROM, i, i, TO, i, i);
    }

    private static void adapted(Object a, int b, long c, Object d, int e, long f) {}

    private static void copy() {
        for (int i = 0; i < 100; i++) System.arraycopy(FROM, 0, TO, 0, FROM.length);
    }
}
