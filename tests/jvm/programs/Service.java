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
    private static Object kept;

    public static void main(String[] arguments) throws Exception {
        ExecutorService worker =
                Executors.newSingleThreadExecutor(task -> new Thread(task, "early"));
        worker.submit(() -> {}).get();
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
        for (String command; (command = prompt(commands)) != null; ) {
            if (command.equals("exit")) System.exit(3);
            else if (command.equals("start threads")) startIdleThreads();
            else if (command.equals("end threads")) endIdleThreads();
            else if (command.equals("work in main")) work();
            else if (command.equals("halt")) Runtime.getRuntime().halt(4);
            else if (command.equals("start allocators")) startAllocators();
            else if (command.equals("keep an array")) keepArrayOfThrownAwayClass();
            else if (command.equals("drop the array")) kept = null;
            else if (command.equals("many stacks")) allocateUnderManyStacks();
            else if (command.equals("retransform Object")) retransformObject();
            else if (command.equals("sleep deep")) startDeepSleeper();
            else if (command.equals("rename")) Hosts.renameForEachTask();
            else worker.submit(Service::work).get();
        }
        worker.shutdown();
    }

    /** Waits for a line, and takes no more of the input. */
    public static void premain(String options) throws Exception {
        System.out.println("ready");
        while (System.in.read() != '\n') continue;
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

    private static void startAllocators() {
        while (idleThreads.size() < 100) idleThreads.add(new Thread(Service::allocateFourMegabytes));
        idleThreads.forEach(Thread::start);
    }

    private static void allocateFourMegabytes() {
        mayEnd.acquireUninterruptibly();
        for (int i = 0; i < 4000; i++) Answer.garbage = new byte[1000 - 16];
    }

    private static void keepArrayOfThrownAwayClass() {
        Answer.beforeWork = Service::keep;
        new Loader().instantiate(new ClassFile("kept/Plugin", "make", 1)).run();
        Answer.beforeWork = null;
    }

    private static void keep() {
        kept = new byte[4 << 20];
    }

    private static void work() {
        for (int end = next + 250; next < end; next++) Unloading.throwAway(next);
    }
}
