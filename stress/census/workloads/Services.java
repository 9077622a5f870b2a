package census;

import static census.Census.add;
import static census.Census.beside;

import java.io.Serializable;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.RandomAccess;

/** What Java code asks of the JVM: exceptions, monitors, memory, types and safepoints. */
final class Services {
    private static final RuntimeException FLOW = new RuntimeException("", null, false, false) {};
    private static final Object LOCK = new Object(), INFLATED = new Object(), CONTENDED = new Object();
    private static final Object[] MIXED = {"", 1, new ArrayList<>(), new int[0], new StringBuilder(), LOCK};
    private static volatile int zero;
    private static volatile Object nothing;

    private static final class Finalizable {
        @Override
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() {
            Census.sink++;
        }
    }

    private Services() {}

    static void addAll() throws InterruptedException {
        addExceptions();
        addMonitors();
        add("memory.small", () -> Census.kept = new Object[] {new Object(), new int[zero + 3], new long[40]});
        add("memory.large", () -> Census.kept = new byte[zero + (300 << 10)]);
        add("memory.dimensions", () -> Census.kept = new Object[] {
            new int[zero + 2][2], new int[zero + 1][1][1], new int[zero + 1][1][1][1],
            new int[zero + 1][1][1][1][1], new int[zero + 1][1][1][1][1][1], Array.newInstance(String.class, 2)});
        add("memory.clone", () -> Census.kept = new Object[] {MIXED.clone(), new ArrayList<>().clone()});
        add("memory.objects", () -> Census.kept = new Object[zero + (70 << 10)]);
        add("memory.finalizer", () -> {
            if (Census.isStepping || ++Census.sink % 256 == 0) Census.kept = new Finalizable();
        });
        add("memory.hash", () -> Census.sink += new Object().hashCode() + System.identityHashCode(LOCK));
        add("types.checks", () -> {
            for (Object each : MIXED) {
                if (each instanceof RandomAccess || each instanceof Comparable) Census.sink++;
                if (Serializable.class.isInstance(each) || each.getClass().isInstance(LOCK)) Census.sink++;
            }
        });
        add("safepoints.polls", beside(() -> {
            Census.kept = Thread.getAllStackTraces();
            Thread.sleep(1);
        }), () -> {
            for (long i = 0; i < 200; i++) Census.sink += Calls.calledLeaf((int) i);
        });
    }

    private static void addExceptions() {
        add("exceptions.unwinding", () -> attempt(() -> calledFailing(6)));
        add("exceptions.mixed", () -> attempt(() -> calledFailingMixed(4)));
        add("exceptions.locked", () -> attempt(() -> calledFailingLocked(2)));
        add("exceptions.traced", () -> attempt(() -> {
            throw new IllegalStateException();
        }));
        add("exceptions.jni", () -> attempt(() -> Census.callThroughJni(() -> calledFailing(1))));
        add("exceptions.null", () -> attempt(() -> Census.sink += nothing.hashCode()));
        add("exceptions.division", () -> attempt(() -> Census.sink /= zero));
        add("exceptions.index", () -> attempt(() -> Census.kept = MIXED[zero - 1]));
        add("exceptions.cast", () -> attempt(() -> Census.kept = (Runnable) MIXED[zero]));
        add("exceptions.receiver", () -> attempt(() -> {
            for (Object each : MIXED) Census.sink += calledVirtually(each);
            Census.sink += calledVirtually(nothing);
        }));
        add("exceptions.character", () -> attempt(() -> Census.sink += "".charAt(zero)));
        ByteBuffer empty = ByteBuffer.allocate(0);
        add("exceptions.buffer", () -> attempt(() -> Census.sink += empty.get(zero)));
        int[] numbers = new int[20];
        add("exceptions.loop", () -> attempt(() -> calledSumming(numbers, numbers.length + (Census.isStepping ? 1 : 0))));
        add("exceptions.copy", () -> attempt(() -> System.arraycopy(MIXED, zero - 1, MIXED, 0, 1)));
        add("exceptions.overflow", Census.on(body -> new Thread(null, body, "small", 200 << 10)), () -> calledToTheEnd(1, 2, 3, 4, 5, 6, 7, 8));
        Object[] strings = new String[1];
        add("exceptions.store", () -> attempt(() -> strings[zero] = MIXED[1]));
    }

    private static void addMonitors() throws InterruptedException {
        synchronized (INFLATED) {
            INFLATED.wait(1);
        }
        add("monitors.free", () -> {
            synchronized (LOCK) {
                Census.sink += calledLocked(2);
            }
        });
        add("monitors.inflated", () -> {
            synchronized (INFLATED) {
                INFLATED.notify();
                INFLATED.notifyAll();
            }
        });
        Census.Body contend = () -> {
            synchronized (CONTENDED) {
                for (int i = 0; i < 20; i++) Census.sink++;
            }
        };
        add("monitors.contended", beside(contend), contend);
    }

    private static void attempt(Runnable body) {
        try {
            body.run();
        } catch (RuntimeException expected) {
            Census.sink++;
        }
    }

    /** The compilers check the array's indexes once, before the loop. */
    private static void calledSumming(int[] numbers, int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) sum += numbers[i];
        Census.sink += sum;
    }

    private static int calledVirtually(Object receiver) {
        return receiver.equals(LOCK) ? 1 : 0;
    }

    /** The deepest frame that can tries once more, so that the overflow is stepped through. */
    private static long calledToTheEnd(long a, long b, long c, long d, long e, long f, long g, long h) {
        try {
            return calledToTheEnd(b, c, d, e, f, g, h, a) + a + b + c + d + e + f + g + h;
        } catch (StackOverflowError first) {
            Census.stepOn(1);
            try {
                return calledForEver(a);
            } catch (StackOverflowError second) {
                return 0;
            }
        }
    }

    private static long calledForEver(long value) {
        return calledForEver(value) + value;
    }

    private static int calledFailing(int depth) {
        if (depth == 0) throw FLOW;
        return calledFailing(depth - 1) + 1;
    }

    private static int calledFailingMixed(int depth) {
        try {
            return depth == 0 ? calledFailing(0) : interpretedFailing(depth - 1) + 1;
        } finally {
            Census.sink++;
        }
    }

    private static int interpretedFailing(int depth) {
        return calledFailingMixed(depth) + 1;
    }

    private static synchronized int calledFailingLocked(int depth) {
        return depth == 0 ? calledFailing(0) : calledFailingLocked(depth - 1) + 1;
    }

    private static synchronized int calledLocked(int depth) {
        return depth == 0 ? 0 : calledLocked(depth - 1) + 1;
    }
}
