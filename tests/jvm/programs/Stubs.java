package workloads;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.function.DoubleUnaryOperator;

/** Three loops that spend most of their time in the JVM's stubs. */
public final class Stubs {
    private static final byte[] FROM = new byte[16 << 10], TO = new byte[FROM.length];
    private static final DoubleUnaryOperator[] RECEIVERS = {x -> x + 1, x -> x * 0.5, x -> -x};

    private Stubs() {}

    public static void main(String[] arguments) {
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        for (Runnable loop : new Runnable[] {Stubs::copy, Stubs::dispatch, Stubs::compute}) {
            long end = clock.getCurrentThreadCpuTime() + 250_000_000;
            while (clock.getCurrentThreadCpuTime() < end) loop.run();
        }
    }

    private static void copy() {
        for (int i = 0; i < 2000; i++) System.arraycopy(FROM, 0, TO, 0, FROM.length);
    }

    private static void dispatch() {
        double value = 0;
        for (int i = 0; i < 50_000; i++) value = RECEIVERS[i % 3].applyAsDouble(value);
        Answer.result = (long) value;
    }

    private static void compute() {
        double sum = 0;
        for (int i = 0; i < 5000; i++) sum += Math.sin(i) + Math.pow(1.0001, i);
        Answer.result = (long) sum;
    }
}
