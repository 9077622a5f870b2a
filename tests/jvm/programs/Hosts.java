package workloads;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** Programs that a careless profiler would freeze, crash or misname. Usage: Hosts METHOD */
public final class Hosts {
    private static final ThreadLocal<int[]> DEPTH = ThreadLocal.withInitial(() -> new int[1]);
    private static volatile boolean isOver;

    /** The bytes below that stack which were overwritten. */
    private static native int computeOnSmallStack();

    private static native void faultOnSmallSignalStack();

    private static native void blockRealTimeSignals();

    private static native void exitUnseenByTheJvm();

    public static void main(String[] arguments) throws Exception {
        Hosts.class.getDeclaredMethod(arguments[0]).invoke(null);
    }

    private static void inThreads(int count, Runnable task) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        while (threads.size() < count) threads.add(new Thread(null, task, "worker", 64 << 20));
        threads.forEach(Thread::start);
        for (Thread thread : threads) thread.join();
    }

    static void longMethod() throws InterruptedException {
        ClassFile file = new ClassFile("long/Parser", "parse", 9999);
        file.padding = 3000;
        file.paddingHasLines = true;
        Runnable parser = new Loader().instantiate(file);
        Answer.steps = 0;
        Answer.beforeWork = () -> {
            if (++DEPTH.get()[0] < 400) parser.run();
            else Splits.compute(25);
        };
        inThreads(16, parser);
    }

    private static void descend(int depth, Runnable task) {
        if (depth > 0) descend(depth - 1, task);
        else task.run();
    }

    static void deepStack() throws InterruptedException {
        inThreads(1, () -> descend(30_000, () -> {
            Splits.fact("compute", Splits.compute(600));
        }));
    }

    static void deepAllocations() throws InterruptedException {
        inThreads(1, () -> descend(8000, () -> {
            for (int i = 0; i < 100_000; i++) allocate();
            Splits.fact("allocate", 100_000 * 32_000L);
        }));
    }

    private static void allocate() {
        Answer.garbage = new byte[32_000 - 16];
    }

    static void smallStack() {
        Splits.fact("overwritten", computeOnSmallStack());
    }

    static void smallSignalStack() {
        faultOnSmallSignalStack();
    }

    @SuppressWarnings({"deprecation", "removal"})
    static void stopThreads() throws Exception {
        ClassFile file = ClassFile.numbered(1);
        byte[] bytes = file.bytes();
        class Definer extends ClassLoader {
            void define() {
                defineClass(null, bytes, 0, bytes.length);
            }
        }
        for (int i = 0; i < 1000; i++) new Definer().define();
        int survivors = 0;
        for (int i = 0; i < 150; i++) {
            AtomicInteger defined = new AtomicInteger();
            isOver = false;
            Thread thread = new Thread(() -> {
                for (; !isOver; defined.incrementAndGet()) new Definer().define();
            });
            thread.setUncaughtExceptionHandler((stopped, death) -> {});
            thread.start();
            while (defined.get() < 3) Thread.yield();
            Thread.class.getMethod("stop").invoke(thread);
            for (int limit = defined.get() + 500; thread.isAlive() && defined.get() < limit; ) thread.join(1);
            if (thread.isAlive()) survivors++;
            isOver = true;
            thread.join();
        }
        Splits.fact("survivors", survivors);
    }

    /** As a pool's thread does that takes its task's name, and then its own again. */
    static void renameForEachTask() throws InterruptedException {
        Thread thread = new Thread(() -> {
            Thread.currentThread().setName("Executor task launch worker for task 0");
            firstTask();
            Thread.currentThread().setName("Executor task launch worker for task 1");
            secondTask();
            Thread.currentThread().setName("");
            namelessTask();
            Thread.currentThread().setName("Executor task launch worker");
        }, "Executor task launch worker 7");
        thread.start();
        thread.join();
    }

    private static void firstTask() {
        Splits.compute(50);
    }

    private static void secondTask() {
        Splits.compute(50);
    }

    private static void namelessTask() {
        Splits.compute(50);
    }

    static void twoLoadersInOneStack() {
        Runnable inner = new Loader().instantiate(ClassFile.numbered(2));
        Answer.beforeWork = () -> {
            Answer.beforeWork = () -> Splits.compute(200);
            inner.run();
        };
        new Loader().instantiate(ClassFile.numbered(1)).run();
    }

    static void manyThreads() throws InterruptedException {
        for (int i = 0; i < 20; i++) inThreads(100, () -> {});
    }

    static void computeInThread() throws InterruptedException {
        inThreads(1, () -> Splits.compute(300));
    }

    static void deafThread() throws InterruptedException {
        inThreads(1, () -> {
            blockRealTimeSignals();
            Splits.compute(300);
        });
    }

    static void exitInNativeCode() {
        Splits.compute(300);
        exitUnseenByTheJvm();
    }

    /** Once a line has come on stdin. */
    static void runOutOfMemory() throws Exception {
        Splits.compute(300);
        System.out.println("ready");
        System.in.read();
        Answer.garbage = new long[Integer.MAX_VALUE / 2];
    }

    /** Up to 9 MB as collapsed stacks. Under load few are sampled, but still more than a pipe holds. */
    static void largeProfile() {
        for (int depth = 1780; depth < 1960; depth++) descend(depth, () -> Splits.compute(5));
    }
}
