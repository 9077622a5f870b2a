package census;

import static census.Census.add;

import java.util.concurrent.locks.LockSupport;
import jdk.internal.vm.Continuation;
import jdk.internal.vm.ContinuationScope;

/** Freezing and thawing. census.py gives the virtual threads one carrier. */
final class Continuations {
    private static final ContinuationScope OUTER = new ContinuationScope("outer"), INNER = new ContinuationScope("inner");
    private static final RuntimeException FLOW = new RuntimeException("", null, false, false) {};
    private static final Object LOCK = new Object();

    private Continuations() {}

    static void addAll() {
        Census.Setting virtual = Census.on(Thread.ofVirtual().factory());
        Census.Setting collecting = measurement -> Census.beside(() -> {
            System.gc();
            Thread.sleep(5);
        }).surround(() -> virtual.surround(measurement));

        add("virtual.yield", virtual, Thread::yield);
        add("virtual.deep", virtual, () -> Census.sink += calledDeeply(12, 0, Thread::yield));
        add("virtual.mixed", virtual, () -> Census.sink += calledDeeply(12, 3, Thread::yield));
        add("virtual.collected", collecting, () -> Census.sink += calledDeeply(12, 5, Thread::yield));
        add("virtual.throw", virtual, () -> {
            try {
                calledDeeply(8, 0, () -> {
                    Thread.yield();
                    throw FLOW;
                });
            } catch (RuntimeException expected) {
                Census.sink++;
            }
        });
        add("virtual.park", virtual, () -> {
            LockSupport.unpark(Thread.currentThread());
            LockSupport.park();
        });
        add("virtual.pinned", virtual, () -> Census.callThroughJni(Thread::yield));
        Census.Body contend = () -> {
            synchronized (LOCK) {
                for (int i = 0; i < 20; i++) Census.sink++;
            }
        };
        add("virtual.monitor", measurement -> Census.beside(contend).surround(() -> virtual.surround(measurement)), contend);
        Census.Body wake = () -> {
            synchronized (LOCK) {
                LOCK.notify();
            }
        };
        add("virtual.wait", measurement -> Census.beside(wake).surround(() -> virtual.surround(measurement)), () -> {
            synchronized (LOCK) {
                LOCK.wait();
            }
        });
        add("virtual.nested", () -> finish(OUTER, () -> calledDeeply(4, 0, () -> {
            Continuation.yield(OUTER);
            finish(INNER, () -> calledDeeply(4, 3, () -> {
                Continuation.yield(INNER);
                Continuation.yield(OUTER);
            }));
        })));
    }

    private static void finish(ContinuationScope scope, Runnable body) {
        Continuation continuation = new Continuation(scope, body);
        while (!continuation.isDone()) continuation.run();
    }

    /** Every `period`th frame is interpreted, if that is not 0. Some arguments are on the stack. */
    private static long calledDeeply(int depth, int period, Runnable leaf) {
        if (depth == 0) {
            leaf.run();
            return 0;
        }
        if (period > 0 && depth % period == 0) return interpretedDeeply(depth, period, leaf, 1, 2, 3, 4, 5) + 1;
        return calledWithMany(depth, period, leaf, 1, 2, 3, 4, 5) + 1;
    }

    private static long interpretedDeeply(int depth, int period, Runnable leaf, long a, long b, long c, long d, long e) {
        return calledWithMany(depth, period, leaf, a, b, c, d, e) + 1;
    }

    private static long calledWithMany(int depth, int period, Runnable leaf, long a, long b, long c, long d, long e) {
        return calledDeeply(depth - 1, period, leaf) + a + b + c + d + e;
    }
}
