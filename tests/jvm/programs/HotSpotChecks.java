package workloads;

import static workloads.BindingChecks.expect;
import static workloads.BindingChecks.generate;
import static workloads.HotSpotProbe.*;
import static workloads.HotSpotSample.idIn;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.instrument.ClassDefinition;
import java.lang.invoke.MethodHandles.Lookup;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Queue;
import java.util.Set;
import java.util.function.BooleanSupplier;

/** HotSpotChecks LIBRARY CLASS CHECK: runs one static method, which throws if it fails. */
public final class HotSpotChecks {
    public static void main(String[] arguments) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, e) -> {
            e.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        System.out.println("started");
        System.load(arguments[0]);
        stageNothing();
        HotSpotSample.takeInGeneratedMethods();
        Class.forName("workloads." + arguments[1]).getDeclaredMethod(arguments[2]).invoke(null);
        System.out.println("passed");
    }

    static void symbols() {
        Runnable before = generate(new Loader(), 1), hiddenBefore = hiddenBeside(before, 2);
        Runnable lambdaBefore = () -> before.run();
        connectWith(LINES);
        Loader shared = new Loader();
        Runnable first = generate(shared, 3), second = generate(shared, 4);
        expect("workloads/Generated1 method1 ()V 8  workloads/Loader 0:2", describe(idIn(before)));
        expect("workloads/Generated3 method3 ()V 8  workloads/Loader 0:4", describe(idIn(first)));
        expect(idIn(before), idIn(lambdaBefore));
        expect(idIn(first), idIn(() -> first.run()));
        expect(loaderOf(idIn(first)), loaderOf(idIn(second)));
        expect(false, loaderOf(idIn(first)) == loaderOf(idIn(before)));
        expect(loaderOf(idIn(before)), loaderOf(idIn(hiddenBefore)));
        expect(loaderOf(idIn(first)), loaderOf(idIn(hiddenBeside(first, 5))));
        expectStart("workloads/HotSpotProbe sample ([J[I[J[I)V 264 HotSpotProbe.java ",
                describe(new HotSpotSample(1).ids[0]));
        expectNoLosses();
    }

    static void allLoadedMethods() {
        connectWith(LINES);
        int compared = 0;
        for (Class<?> type : loadedClasses()) {
            for (long method : methodsOf(type)) {
                long[] word = {methodBehind(method)};
                // This outruns the collector, which refills the reserve.
                while (capture(word, 1, 8) == OK && word[0] == methodBehind(method)) Thread.yield();
                expect(describeByJvmti(method), describe(word[0]));
                compared++;
            }
        }
        expect(true, compared > 1000);
        expect(0L, counter(FRAMES_WITHOUT_LOADER));
    }

    static void longestNames() {
        connectWith(LINES);
        char[] letters = new char[65_535];
        Arrays.fill(letters, 'n');
        String name = new String(letters);
        Runnable instance = new Loader().instantiate(new ClassFile(name, name, 65_535));
        expect(name + " " + name + " ()V 8  workloads/Loader 0:65535", describe(idIn(instance)));
    }

    static void namedLikeAHiddenClass() {
        connectWith(LINES);
        String name = "Odd+0x00007f0000001000";
        expectStart(name + " go ", describe(idIn(new Loader().instantiate(new ClassFile(name, "go", 1)))));
    }

    static void noLines() {
        connectWith(0);
        long[] ids = HotSpotSample.under(generate(new Loader(), 1)).ids;
        expect(1L, count(ids, "workloads/Generated1 method1 \\(\\)V 8  workloads/Loader"));
        expect(0L, count(ids, ".*:.*"));
    }

    static void deepStackOfNewMethods() throws Exception {
        connectWith(LINES);
        Loader loader = new Loader();
        Queue<Runnable> calls = new ArrayDeque<>();
        for (int i = 0; i < 1024; i++) calls.add(generate(loader, i));
        HotSpotSample[] sample = {null};
        calls.add(() -> sample[0] = new HotSpotSample(10_000));
        Answer.beforeWork = () -> calls.remove().run();
        Thread thread = new Thread(null, Answer.beforeWork, "deep", 16 << 20);
        thread.start();
        thread.join();
        expect(WHOLE, sample[0].outcome);
        sample[0].expectAsJvmti();
        expect(2048L, count(sample[0].ids, "workloads/Generated.*"));
        expectNoLosses();
    }

    static void cutAtCapacity() {
        connectWith(LINES);
        int depth = new HotSpotSample(100).ids.length;
        for (int capacity = 1; capacity <= depth + 1; capacity++) {
            HotSpotSample sample = new HotSpotSample(capacity);
            expect(capacity < depth ? CUT_AT_CAPACITY : WHOLE, sample.outcome);
            sample.expectAsJvmti();
        }
    }

    static void nativeThreads() {
        connectWith(0);
        expect(NOT_JAVA_THREAD, outcomeOnNativeThread(false));
        expect(NO_JAVA_FRAME, outcomeOnNativeThread(true));
    }

    static void stackUse() {
        connectWith(LINES);
        int bytes = stackBytesOfSample();
        int kibibytes = System.getProperty("os.arch").equals("aarch64") ? 8 : 6;
        if (bytes > kibibytes * 1024) throw new AssertionError(bytes + " bytes");
    }

    static void strides() {
        connectWith(LINES);
        long[] sampled = new HotSpotSample(100).ids, expected = new long[150];
        long[] packed = new long[expected.length], spread = new long[3 * expected.length];
        for (int i = 0; i < expected.length; i++) {
            expected[i] = sampled[i % sampled.length];
            packed[i] = spread[3 * i] = handleOf(expected[i]);
            spread[3 * i + 1] = i % 7 == 0 ? -10 : 0;
        }
        expect(OK, capture(spread, expected.length, 24));
        for (int i = 0; i < expected.length; i++) expect(i % 7 == 0 ? packed[i] : expected[i], spread[3 * i]);
        expect(OK, capture(packed, packed.length, 8));
        expect(Arrays.toString(expected), Arrays.toString(packed));
    }

    static void garbageWords() {
        connectWith(LINES);
        captureGarbage();
    }

    static void nullOptions() {
        expect(OK + " ", connect(NULL_OPTIONS));
        expect(0L, idOf(unreadablePage()));
        expect(0L, idOfWithFaultsBlocked(unreadablePage()));
    }

    /** Each has the same entries in its pool, and differs only at the end of its line table. */
    static void versionsOfALongMethod() throws Exception {
        connectWith(LINES);
        ClassFile file = ClassFile.numbered(1);
        file.padding = 3000;
        file.paddingHasLines = true;
        Runnable instance = new Loader().instantiate(file);
        Set<Long> addresses = new HashSet<>();
        for (int reused = 0; reused < 5; ) {
            file.line++;
            Redefinition.instrumentation.redefineClasses(
                    new ClassDefinition(instance.getClass(), file.bytes()));
            long id = idIn(instance);
            expect(file.line, lineAt(id, 3000));
            expect(id, idIn(instance));
            if (!addresses.add(handleOf(id))) reused++;
            System.gc();
        }
        expectNoLosses();
    }

    static void hostsFaultHandler() {
        connectWith(LINES | HANDLE_FAULTS);
        installFaultHandler();
        captureGarbage();
        expect(true, handledFaults() > 0);
    }

    private static void captureGarbage() {
        long id = new HotSpotSample(1).ids[0], method = handleOf(id), unreadable = unreadablePage();
        long[] words = {0, 1, -1, -8, 1L << 55, method + 1, unreadable, pageOfEmptyFile(),
            pageFullOf(0), pageFullOf(-1), pageFullOf(unreadable), pageFullOf(method), method};
        long[] expected = words.clone();
        expected[words.length - 1] = id;
        expect(OK, capture(words, words.length, 8));
        expect(Arrays.toString(expected), Arrays.toString(words));
        expect(words.length - 1L, counter(FRAMES_WITHOUT_ID));
        for (int i = 0; i < words.length - 1; i++) expect(0L, idOf(words[i]));
        expect(id, idOf(method));
        try {
            throw new AssertionError(((int[]) Answer.garbage).length);
        } catch (NullPointerException byAFaultThatTheJvmStillGets) {
            new HotSpotSample(100).expectAsJvmti();
        }
    }

    static void refusals() {
        stageFutureVersion();
        expectRefusal(UNSUPPORTED + " the JDK is newer");
        refuse("GetPhase"); // the binding looks for the tables in the library of this function
        expectRefusal(UNSUPPORTED + " the JVM does not export");
        refuse("GetStackTrace");
        expectRefusal(UNSUPPORTED + " a known stack");
        refuse("GetMethodName");
        expectRefusal(UNSUPPORTED + " a method's names");
        for (String function : Arrays.asList("AddCapabilities", "SetEnvironmentLocalStorage",
                "SetEventCallbacks", "SetEventNotificationMode", "GetLoadedClasses")) {
            refuse(function);
            expectRefusal(RUNTIME + " ");
        }
        symbols();
    }

    static void refusedUnderCheckedJni() {
        expectRefusal(UNSUPPORTED + " -Xcheck:jni");
    }

    private static void expectRefusal(String start) {
        expectStart(start, connect(0));
        stageNothing();
        expect(0L, liveCount());
        expect(true, jvmtiBindingWorks());
    }

    static void lifeUnderCheckedJni() throws Exception {
        symbols();
        captureGarbage();
        Thread.sleep(100); // the JVM looks at its signal handlers every 10 ms
        expect(OK, disconnect(60_000));
    }

    static void disconnectAfterTimeout() {
        connectWith(0);
        long id = new HotSpotSample(1).ids[0];
        long[] word = {handleOf(id)};
        expect(TIMEOUT, disconnectInSection());
        expect(DETACHED, new HotSpotSample(1).status);
        expect(LIVE, stateOf(id));
        expect(false, jvmtiBindingWorks());
        expect(OK, disconnect(60_000));
        expect(UNLOADED, stateOf(id));
        long method = word[0];
        expect(DETACHED, capture(word, 1, 8));
        expect(method, word[0]);
        expect(0L, liveCount());
        expect(true, jvmtiBindingWorks());
    }

    static void badCalls() {
        expect("", firstAcceptedBadCall());
    }

    static void preciseJit() {
        connectWith(NO_SIGNALS);
        expect("false", debugNonSafepoints());
        expect(OK, disconnect(60_000));
        connectWith(0);
        expect(System.getProperty("expected"), debugNonSafepoints());
    }

    private static String debugNonSafepoints() {
        return ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
                .getVMOption("DebugNonSafepoints").getValue();
    }

    static void connectWith(int flags) {
        expect(OK + " ", connect(flags));
    }

    /** A class that can unload alone, in the loader of `host`: anonymous, before JDK 15. */
    static Runnable hiddenBeside(Runnable host, int number) {
        byte[] bytes = ClassFile.numbered(number).bytes();
        try {
            return Loader.instantiate(hasHidden()
                    ? defineHidden(host.getClass(), bytes)
                    : defineAnonymous(host.getClass(), bytes));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    private static boolean hasHidden() {
        return Double.parseDouble(System.getProperty("java.specification.version")) >= 15;
    }

    private static Class<?> defineHidden(Class<?> host, byte[] bytes)
            throws ReflectiveOperationException {
        Class<?> option = Class.forName(Lookup.class.getName() + "$ClassOption");
        Object options = Array.newInstance(option, 0);
        Lookup lookup = ((Lookup) trustedLookup(Lookup.class)).in(host);
        return ((Lookup) Lookup.class
                .getMethod("defineHiddenClass", byte[].class, boolean.class, options.getClass())
                .invoke(lookup, bytes, true, options)).lookupClass();
    }

    private static Class<?> defineAnonymous(Class<?> host, byte[] bytes)
            throws ReflectiveOperationException {
        Class<?> unsafe = Class.forName("sun.misc.Unsafe");
        Field instance = unsafe.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        return (Class<?>) unsafe
                .getMethod("defineAnonymousClass", Class.class, byte[].class, Object[].class)
                .invoke(instance.get(null), host, bytes, null);
    }

    /** The harness kills a JVM that waits here for ever. */
    static void collectUntil(BooleanSupplier condition) {
        while (!condition.getAsBoolean()) System.gc();
    }

    static void expectNoLosses() {
        expect(0L, counter(FAILURES));
        expect(0L, counter(FRAMES_WITHOUT_LOADER));
        expect(0L, counter(FRAMES_WITHOUT_ID));
        expect(0L, captureMisses());
    }

    private static long count(long[] ids, String pattern) {
        return Arrays.stream(ids).distinct().filter(id -> describe(id).matches(pattern)).count();
    }

    private static void expectStart(String start, String text) {
        if (!text.startsWith(start)) throw new AssertionError(text + ", not " + start);
    }
}
