package workloads;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;

/** Obeys lines on stdin, on a thread that starts before it says "ready" for the first time. */
public final class Service {
    private static final List<Thread> idleThreads = new ArrayList<>();
    private static final Semaphore mayEnd = new Semaphore(0);
    private static int next;

    public static void main(String[] arguments) throws Exception {
        ExecutorService worker =
                Executors.newSingleThreadExecutor(task -> new Thread(task, "early"));
        worker.submit(() -> {}).get();
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
        for (String command; (command = prompt(commands)) != null; ) {
            if (command.equals("exit")) System.exit(3);
            else if (command.equals("start threads")) startIdleThreads();
            else if (command.equals("end threads")) endIdleThreads();
            else if (command.equals("reset SIGPROF")) resetSigprof();
            else if (command.equals("many stacks")) allocateUnderManyStacks();
            else if (command.equals("retransform Object")) retransformObject();
            else if (command.equals("sleep deep")) startDeepSleeper();
            else worker.submit(Service::work).get();
        }
        worker.shutdown();
    }

    private static String prompt(BufferedReader commands) throws Exception {
        System.out.println("ready");
        return commands.readLine();
    }

    private static void startIdleThreads() {
        while (idleThreads.size() < 200) idleThreads.add(new Thread(mayEnd::acquireUninterruptibly));
        idleThreads.forEach(Thread::start);
    }

    private static void endIdleThreads() throws InterruptedException {
        // The JVM unlinks disposed JVMTI environments at a later safepoint.
        System.gc();
        System.gc();
        mayEnd.release(idleThreads.size());
        for (Thread thread : idleThreads) thread.join();
        idleThreads.clear();
    }

    /** Their 4-byte frames alone come to 8 MB, and each stack is sampled. */
    private static void allocateUnderManyStacks() throws InterruptedException {
        for (int depth = 0; depth < 2000; depth++) {
            descend(depth);
            if (depth % 10 == 0) Thread.sleep(5);
        }
    }

    private static void descend(int depth) {
        if (depth > 0) descend(depth - 1);
        else Answer.garbage = new byte[64 << 10];
    }

    private static void retransformObject() throws Exception {
        Redefinition.instrumentation.retransformClasses(Object.class);
    }

    private static void startDeepSleeper() throws InterruptedException {
        Semaphore isDeep = new Semaphore(0);
        Thread sleeper = new Thread(() -> sleepAt(1100, isDeep));
        sleeper.setDaemon(true);
        sleeper.start();
        isDeep.acquire();
    }

    private static void sleepAt(int depth, Semaphore isDeep) {
        if (depth > 0) sleepAt(depth - 1, isDeep);
        isDeep.release();
        mayEnd.acquireUninterruptibly();
    }

    private static void resetSigprof() throws Exception {
        Class<?> signal = Class.forName("sun.misc.Signal");
        Class<?> handler = Class.forName("sun.misc.SignalHandler");
        signal.getMethod("handle", signal, handler).invoke(null,
                signal.getConstructor(String.class).newInstance("PROF"),
                handler.getField("SIG_DFL").get(null));
    }

    private static void work() {
        for (int end = next + 250; next < end; next++) Unloading.throwAway(next);
    }
}
