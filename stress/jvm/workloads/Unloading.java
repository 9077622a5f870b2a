package workloads;

import java.lang.invoke.MethodHandles;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Paths;

/** Workloads that run a class once and drop it. */
public final class Unloading {
    private Unloading() {}

    /** Runs answer `number` in a loader of its own. */
    public static void throwAway(int number) {
        throwAway(number, ClassFile.numbered(number));
    }

    private static void throwAway(int number, ClassFile file) {
        Answer.check(number, file, new Loader().instantiate(file));
        collectNowAndThen(number);
    }

    static void collectNowAndThen(int number) {
        if (number % 250 == 249) System.gc();
    }

    static long unloadedClasses() {
        return ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount();
    }

    static void loaders(int count) {
        for (int n = 0; n < count; n++) throwAway(n);
    }

    static void sameName(int count) {
        for (int n = 0; n < count; n++) {
            throwAway(n, new ClassFile("workloads/Same", "method" + n, ClassFile.lineFor(n)));
        }
    }

    /** These unload one by one, while their loader lives on. */
    static void hidden(int count) throws ReflectiveOperationException {
        for (int n = 0; n < count; n++) {
            ClassFile file = ClassFile.numbered(n);
            Answer.check(n, file, Loader.instantiate(defineHidden(file.bytes())));
            collectNowAndThen(n);
        }
    }

    private static Class<?> defineHidden(byte[] bytes) throws ReflectiveOperationException {
        if (Main.jdkVersion() < 15) {
            Field instance = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
            instance.setAccessible(true);
            return (Class<?>) instance.getType()
                    .getMethod("defineAnonymousClass", Class.class, byte[].class, Object[].class)
                    .invoke(instance.get(null), Unloading.class, bytes, null);
        }
        Object options = Array.newInstance(
                Class.forName("java.lang.invoke.MethodHandles$Lookup$ClassOption"), 0);
        Object lookup = MethodHandles.Lookup.class
                .getMethod("defineHiddenClass", byte[].class, boolean.class, options.getClass())
                .invoke(MethodHandles.lookup(), bytes, true, options);
        return ((MethodHandles.Lookup) lookup).lookupClass();
    }

    static void hugeClasses(int count) {
        Answer.steps *= 100;
        for (int n = 0; n < count; n++) {
            ClassFile file = ClassFile.numbered(n);
            file.spareMethods = 30_000;
            throwAway(n, file);
        }
    }

    /** Many methods, few of which run. Prints the growth of the process after a warm-up. */
    static void memory(int count) throws Exception {
        Answer.steps /= 20;
        long residentBefore = 0, unloadedBefore = 0;
        ClassFile file = null;
        for (int n = 0; n < count; n++) {
            if (n == count / 4) {
                residentBefore = settledResidentBytes();
                unloadedBefore = unloadedClasses();
            }
            file = ClassFile.numbered(n);
            file.spareMethods = 497;
            throwAway(n, file);
        }
        System.out.println("fact growth_bytes " + (settledResidentBytes() - residentBefore));
        System.out.println(
                "fact growth_methods " + (unloadedClasses() - unloadedBefore) * file.methodCount());
    }

    private static long settledResidentBytes() throws Exception {
        System.gc();
        Thread.sleep(500);
        for (String line : Files.readAllLines(Paths.get("/proc/self/status"))) {
            if (line.startsWith("VmRSS:")) return 1024 * Long.parseLong(line.replaceAll("\\D", ""));
        }
        throw new IllegalStateException("no VmRSS in /proc/self/status");
    }
}
