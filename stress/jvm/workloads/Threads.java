package workloads;

import java.util.concurrent.Phaser;
import java.util.concurrent.ThreadFactory;
import java.util.function.IntConsumer;

/** Workloads that run throw-away classes on threads of several kinds. */
final class Threads {
    private static final int BATCH = 8;

    private Threads() {}

    static void churn(int count) throws InterruptedException {
        for (int n = 0; n < count; n += BATCH) runBatch(Thread::new, n, Unloading::throwAway);
    }

    static ThreadFactory ofVirtual() throws ReflectiveOperationException {
        Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
        return (ThreadFactory) Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder);
    }

    static void virtual(int count) throws Exception {
        ThreadFactory factory = ofVirtual();
        for (int n = 0; n < count; n += BATCH) {
            // After a yield the callers wait in the heap, where not every stack walker finds them.
            Answer.beforeWork = n / BATCH % 2 == 0 ? null : Thread::yield;
            runBatch(factory, n, Unloading::throwAway);
        }
    }

    /** The threads of a batch race to define the first classes of one new loader. */
    static void parallelLoading(int count) throws InterruptedException {
        for (int n = 0; n < count; n += BATCH) {
            Loader shared = new Loader();
            Phaser together = new Phaser(BATCH);
            runBatch(Thread::new, n, number -> {
                ClassFile file = ClassFile.numbered(number);
                together.arriveAndAwaitAdvance();
                Answer.check(number, file, shared.instantiate(file));
                Unloading.collectNowAndThen(number);
            });
        }
    }

    static void deepStacks(int count) throws InterruptedException {
        Thread thread = new Thread(null, () -> descend(5_000, count), "deep", 64 << 20);
        thread.start();
        thread.join();
    }

    private static void descend(int depth, int count) {
        if (depth > 0) descend(depth - 1, count);
        else Unloading.loaders(count);
    }

    private static void runBatch(ThreadFactory factory, int first, IntConsumer task)
            throws InterruptedException {
        Thread[] threads = new Thread[BATCH];
        for (int i = 0; i < BATCH; i++) {
            int number = first + i;
            threads[i] = factory.newThread(() -> task.accept(number));
            threads[i].start();
        }
        for (Thread thread : threads) thread.join();
    }
}
