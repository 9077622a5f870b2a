package workloads;

import static workloads.BindingChecks.expect;
import static workloads.BindingChecks.generate;
import static workloads.FrontDoor.*;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.function.BooleanSupplier;

/** FrontDoorChecks LIBRARY FLAGS CHECK: runs one static method, which throws if it fails. */
public final class FrontDoorChecks {
    private static long bindingFlags;

    public static void main(String[] arguments) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, e) -> {
            e.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        System.out.println("started");
        System.load(arguments[0]);
        bindingFlags = Long.parseLong(arguments[1]);
        Answer.steps = 0;
        FrontDoorChecks.class.getDeclaredMethod(arguments[2]).invoke(null);
        System.out.println("passed");
    }

    private static long openWith(long flags, int maxDepth, long byteLimit) {
        long jvm = open(bindingFlags | flags, maxDepth, byteLimit, false);
        expect(true, jvm != 0);
        return jvm;
    }

    private static void expectStatus(String name, long status) {
        expect(name, nameOfStatus((int) Math.abs(status)));
    }

    private static List<String> flushed(long jvm) {
        List<String> stacks = new ArrayList<>();
        expectStatus("ok", flush(jvm, stacks::add));
        Collections.sort(stacks);
        return stacks;
    }

    /** Each pattern is one stack, in which "..." stands for anything. */
    private static void expectFlushed(long jvm, String... patterns) {
        List<String> stacks = flushed(jvm);
        if (stacks.size() != patterns.length) throw new AssertionError(stacks);
        for (int i = 0; i < patterns.length; i++) {
            if (!stacks.get(i).matches("\\Q" + patterns[i].replace("...", "\\E.*\\Q")))
                throw new AssertionError(stacks.get(i) + ", not " + patterns[i]);
        }
    }

    private static long weightOf(List<String> stacks) {
        return stacks.stream().mapToLong(stack -> Long.parseLong(stack.split("/")[0])).sum();
    }

    private static void collectUntil(BooleanSupplier condition) {
        while (!condition.getAsBoolean()) System.gc();
    }

    /** Runs it under Generated{number}.method{number}, whose class is then garbage. */
    private static void under(int number, Runnable task) {
        Answer.beforeWork = task;
        generate(new Loader(), number).run();
        Answer.beforeWork = null;
    }

    private static String frameOf(int number) {
        return " workloads/Generated" + number + ".method" + number + ":" + ClassFile.lineFor(number)
                + "@workloads/Loader";
    }

    static void names() {
        long jvm = openWith(0, 0, 0);
        expect("", reason());
        under(1, () -> record(jvm, IN_NATIVE_METHOD, "call", 1, 0));
        under(2, () -> {
            for (int i = 0; i < 3; i++) record(jvm, IN_HANDLER, "signal", 2, 0);
        });
        record(jvm, IN_HANDLER, "bare", 7, NO_STACK);
        record(jvm, ON_OTHER_THREAD, "alien", 8, 0);
        collectUntil(() -> statistic(jvm, UNLOADED_METHODS) >= 4);
        expect(22L, statistic(jvm, WAITING_WEIGHT));
        expectFlushed(jvm,
                "1/1 call: workloads/FrontDoor.record:0@..." + frameOf(1) + "~ ...Checks.main:...",
                "6/3 signal: workloads/FrontDoor.record:0@..." + frameOf(2) + "~ ...",
                "7/1 bare:", "8/1 alien: [not_Java_thread]");
        expectFlushed(jvm);
        expect("6 1 0", statistic(jvm, SAMPLES) + " " + statistic(jvm, LOST_SAMPLES) + " "
                + statistic(jvm, WAITING_WEIGHT));
        collectUntil(() -> statistic(jvm, FREED_METHODS) >= 4);
        expectStatus("ok", close(jvm, 60_000));
    }

    static void shallowAndWithoutLines() {
        long jvm = openWith(NO_LINES, 2, 0);
        record(jvm, IN_NATIVE_METHOD, "", 1, 0);
        record(jvm, IN_HANDLER, "", 1, 0);
        expectFlushed(jvm, "2/2 : workloads/FrontDoor.record:0@... "
                + "workloads/FrontDoorChecks.shallowAndWithoutLines:0@...ClassLoader [truncated]");
    }

    static void keeping() {
        long jvm = openWith(NO_SIGNALS, 0, 0);
        long[] kept = {0};
        under(1, () -> kept[0] = record(jvm, IN_NATIVE_METHOD, "array", 5, KEEP));
        collectUntil(() -> statistic(jvm, UNLOADED_METHODS) >= 2);
        for (int i = 0; i < 3; i++) expectFlushed(jvm, "5/1 array(kept): ..." + frameOf(1) + "~...");
        expectStatus("ok", drop(jvm, kept[0]));
        expectStatus("invalid", drop(jvm, kept[0]));
        expectFlushed(jvm);
        collectUntil(() -> statistic(jvm, FREED_METHODS) >= 2);
    }

    static void visitors() throws Exception {
        long jvm = openWith(0, 0, 0);
        List<String> stacks = new ArrayList<>();
        for (int i = 1; i <= 3; i++) {
            record(jvm, IN_HANDLER, "n" + i, i, 0);
            expectStatus("ok", peek(jvm, PEEK_NEW, stacks::add));
        }
        expect(6L, weightOf(stacks));
        stacks.clear();
        expectStatus("ok", peek(jvm, 0, stacks::add));
        expect(6L, weightOf(stacks));
        stacks.clear();
        expectStatus("pending", flush(jvm, stack -> stacks.isEmpty() && stacks.add(stack)));
        expect(6 - weightOf(stacks), statistic(jvm, WAITING_WEIGHT));
        expectStatus("ok", flush(jvm, stack -> {
            expectStatus("in callback", flush(jvm, stacks::add));
            expectStatus("in callback", close(jvm, 60_000));
            return stacks.add(stack);
        }));
        expect(6L, weightOf(stacks));

        record(jvm, IN_HANDLER, "slow", 1, 0);
        Semaphore isInside = new Semaphore(0), mayReturn = new Semaphore(0);
        Thread flusher = new Thread(() -> expectStatus("ok", flush(jvm, stack -> {
            isInside.release();
            mayReturn.acquireUninterruptibly();
            return true;
        })));
        flusher.start();
        isInside.acquire();
        expectStatus("timeout", close(jvm, 10));
        expectStatus("detached", record(jvm, IN_HANDLER, "late", 1, 0));
        mayReturn.release();
        flusher.join();
        for (int i = 0; i < 2; i++) expectStatus("ok", close(jvm, 60_000));
        expectStatus("detached", flush(jvm, stacks::add));
    }

    static void fullTable() {
        long jvm = openWith(0, 0, 2000);
        for (int i = 0; i < 100; i++) record(jvm, i % 2, "n" + i, 3, 0);
        List<String> stacks = flushed(jvm);
        long lost = statistic(jvm, LOST_SAMPLES);
        expect(true, stacks.contains(3 * lost + "/" + lost + " : [no_memory]"));
        expect(300L, weightOf(stacks));
        expectStatus("ok", record(jvm, IN_HANDLER, "again", 1, 0));
    }

    /** One closes in the storm. The other loses nothing, though its classes go before each flush. */
    static void twoUsers() {
        long first = openWith(0, 0, 0), second = openWith(NO_LINES, 0, 0), weight = 0;
        expect(statistic(first, REGISTRY), statistic(second, REGISTRY));
        expect(2L, statistic(first, AGENTS));
        List<String> stacks = new ArrayList<>();
        Answer.steps = 20_000;
        startStorm(first, second);
        for (int round = 1; round <= 20; round++) {
            for (long end = stormSignals() + 100; stormSignals() < end; ) under(round, null);
            under(round, () -> record(first, IN_HANDLER, "marked", 0, 0));
            System.gc();
            if (round <= 10) weight += weightOf(flushed(second));
            if (round == 10) expectStatus("ok", close(second, 60_000));
            if (round % 4 == 0) stacks.addAll(flushed(first));
        }
        endStorm();
        stacks.addAll(flushed(first));
        expect(stormAcceptedBy(0), weightOf(stacks));
        expect(stormAcceptedBy(1), weight + statistic(second, WAITING_WEIGHT));
        expect(true, stormAcceptedBy(1) < stormAcceptedBy(0));
        expect(20L, stacks.stream().filter(stack -> stack.startsWith("0/1 marked")).count());
        for (String stack : stacks) {
            if (stack.contains("[unknown]")) throw new AssertionError(stack);
        }
    }

    static void reopening() {
        for (int round = 1; round <= 20; round++) {
            long jvm = open(bindingFlags, 0, 0, round % 2 == 0);
            under(round, () -> record(jvm, IN_HANDLER, "", 1, 0));
            expectFlushed(jvm, "..." + frameOf(round) + "...");
            expectStatus("ok", close(jvm, 60_000));
        }
    }

    static void smallStack() {
        long jvm = openWith(0, 0, 0);
        int bytes = stackUsedBySample(jvm);
        if (bytes >= 1024) throw new AssertionError(bytes);
        expectFlushed(jvm, "0/1 : workloads/FrontDoor.stackUsedBySample...");
    }

    static void badCalls() {
        checkBadOpens();
        long jvm = openWith(NO_SIGNALS, 0, 0);
        checkBadSamples(jvm);
        expectFlushed(jvm);
    }

    static void fromLaunch() {
        record(launched(), IN_HANDLER, "later", 1, 0);
        expectFlushed(launched(), "1/1 later: ...Checks.main:...", "7/1 : [starting]");
    }

    /** On a JVM that the HotSpot layer refuses. */
    static void fallingBack() {
        expect(0L, open(ONLY_HOTSPOT, 0, 0, false));
        String refusal = reason();
        long jvm = openWith(0, 0, 0);
        expect(true, !refusal.isEmpty() && refusal.equals(reason()));
        expect(0L, statistic(jvm, USES_HOTSPOT));
        under(1, () -> record(jvm, IN_HANDLER, "", 1, 0));
        expectFlushed(jvm, "..." + frameOf(1) + "...");
    }

    static void kindsOuter(long first, long second) {
        kindsInner(first, second);
    }

    private static void kindsInner(long first, long second) {
        record(first, IN_HANDLER, "", 1, 0);
        record(second, IN_NATIVE_METHOD, "", 1, 0);
    }

    /** The JVM's options decide the kinds, and two properties name them. */
    static void kinds() {
        long with = openWith(KINDS | NO_LINES, 3, 0), without = openWith(NO_LINES, 3, 0);
        expect("", reason());
        kindsOuter(with, without);
        kindsOuter(without, with);
        String stack = "2/2 : ...record:0@...Loader%s ...kindsInner:0@...Loader%s ...kindsOuter:0@...Loader%s [truncated]";
        expectFlushed(with, String.format(stack, "=native", System.getProperty("inner"), System.getProperty("outer")));
        expectFlushed(without, String.format(stack, "", "", ""));
    }

    /** The frames of one sample, without classes, lines, loaders and Java methods' kinds. */
    private static String scripted(long flags, int maxDepth) throws Exception {
        long jvm = openWith(flags, maxDepth, 0);
        Thread thread = new Thread() {
            @Override
            public void run() {
                kindsOuter(jvm, 0);
            }
        };
        thread.start();
        thread.join();
        String stack = flushed(jvm).get(0);
        expectStatus("ok", close(jvm, 60_000));
        return stack.replaceAll("^1/1 : |workloads/[\\w$]+\\.|:\\d+@[^ =]+|=interpreted", "");
    }

    static void marksAndStubs() throws Exception {
        scriptWalks(false, true, 0);
        expect("[somewhere_in record]=maybe record kindsInner kindsOuter run", scripted(0, 4));
        expect("[somewhere_in record]=maybe record kindsInner [truncated]", scripted(0, 3));
        expect("record [truncated]", scripted(0, 1));
        scriptWalks(true, false, 0);
        expect("record=stub kindsInner kindsOuter run", scripted(KINDS, 3));
        expect("record=stub kindsInner kindsOuter [truncated]", scripted(KINDS, 2));
        scriptWalks(true, true, 0);
        expect("record=stub [somewhere_in kindsInner]=maybe kindsInner kindsOuter run", scripted(KINDS, 3));
        expect("record=stub [somewhere_in kindsInner]=maybe kindsInner [truncated]", scripted(KINDS, 2));
    }

    static void carrierOfCutStacks() throws Exception {
        scriptWalks(false, false, 2);
        expect("record kindsInner | kindsOuter run", scripted(0, 4));
        expect("record=native kindsInner | kindsOuter [truncated]", scripted(KINDS, 3));
        expect("record=native kindsInner [truncated]", scripted(KINDS, 2));
    }

    static void oldBinding() throws Exception {
        actAsOldBinding();
        expect("record kindsInner kindsOuter run", scripted(0, 0));
        expect("", reason());
        expect("record=native kindsInner kindsOuter run", scripted(KINDS, 0));
        expect(true, reason().contains("no kinds"));
    }

    static void virtualThread() throws Exception {
        long jvm = openWith(NO_LINES, 0, 0);
        Runnable task = () -> kindsOuter(jvm, 0);
        ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
        expectFlushed(jvm, "1/1 : ...kindsOuter... java/lang/VirtualThread.run:0@... | ...ForkJoinWorkerThread.run:...");
    }

    /** With -Xcomp and a small code cache, so that new code soon has the addresses of old code. */
    static void reusedCode() {
        long jvm = open(bindingFlags, 0, 0, true);
        Runnable sample = () -> record(jvm, IN_HANDLER, "", 1, 0);
        for (int number = 1; number <= 600; number++) {
            Answer.beforeWork = sample;
            Runnable instance = generate(new Loader(), number);
            for (int i = 0; i < 3; i++) instance.run();
            expectFlushed(jvm, "3/3 : ..." + frameOf(number) + " workloads/Generated" + number + "...");
            if (number % 10 == 0) System.gc();
        }
    }
}
