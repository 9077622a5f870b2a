package workloads;

import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.LockSupport;

/**
 * Endpoints MILLISECONDS: a server on virtual threads, under constant collections. Two endpoints
 * share a service that blocks and then computes, so its callers are in the heap. Each calls it from
 * a depth of its own, and has a leaf of its own, so the leaf says what the whole stack must be.
 */
public final class Endpoints {
    private static final int CONNECTIONS = 64, WORK = 20_000;
    private static volatile boolean isEnding;

    private Endpoints() {}

    public static void main(String[] arguments) throws Exception {
        ThreadFactory factory = Threads.ofVirtual();
        if (arguments[0].equals("onRequest")) runWhenWarm(factory);
        else runServer(factory, Long.parseLong(arguments[0]));
    }

    private static void runWhenWarm(ThreadFactory factory) throws Exception {
        for (int i = 0; i < 20_000; i++) {
            Thread thread = factory.newThread(Thread::yield);
            thread.start();
            thread.join();
        }
        System.out.println("ready");
        System.in.read();
        runServer(factory, 1000);
    }

    private static void runServer(ThreadFactory factory, long milliseconds) throws InterruptedException {
        Thread[] connections = new Thread[CONNECTIONS];
        for (int i = 0; i < CONNECTIONS; i++) (connections[i] = factory.newThread(Endpoints::serve)).start();
        for (long end = System.nanoTime() + 1_000_000 * milliseconds; System.nanoTime() < end; ) {
            long start = System.nanoTime();
            System.gc();
            // Under an emulator a collection takes so long that the server would never get warm.
            Thread.sleep(Math.max(20, (System.nanoTime() - start) / 1_000_000));
        }
        isEnding = true;
        for (Thread connection : connections) connection.join();
    }

    private static void serve() {
        do {
            cheap();
            dear();
        } while (!isEnding);
    }

    private static void cheap() {
        descend(3, false);
    }

    private static void dear() {
        descend(40, true);
    }

    /** It also blocks on the way down, so that its frames are in several chunks. */
    private static void descend(int depth, boolean isDear) {
        if (depth % 16 == 15) Thread.yield();
        if (depth > 1) descend(depth - 1, isDear);
        else service(isDear);
    }

    private static void service(boolean isDear) {
        LockSupport.parkNanos(100_000);
        if (isDear) computeDear();
        else computeCheap();
    }

    private static void computeCheap() {
        compute(WORK);
    }

    private static void computeDear() {
        compute(3 * WORK);
    }

    private static void compute(int steps) {
        long state = steps;
        for (int i = 0; i < steps; i++) {
            state = state * 6364136223846793005L + (state >>> 17);
            if (i % 256 == 0) Answer.garbage = new byte[256];
        }
        Answer.result = state;
    }
}
