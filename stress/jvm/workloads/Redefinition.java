package workloads;

import java.lang.instrument.ClassDefinition;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadFactory;

/** Workloads whose classes change. Each version has its own line numbers. Needs -javaagent. */
public final class Redefinition implements ClassFileTransformer {
    static Instrumentation instrumentation;
    private static byte[] retransformed;

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
        given.addTransformer(new Redefinition(), true);
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> changed,
            ProtectionDomain domain, byte[] bytes) {
        return changed == null ? null : retransformed;
    }

    /** Each class runs before and after its change. */
    static void betweenCalls(int count) {
        for (int n = 0; n < count; n += 2) {
            ClassFile file = ClassFile.numbered(n);
            Runnable instance = new Loader().instantiate(file);
            Answer.check(n, file, instance);
            change(n / 2, file, instance);
            Answer.check(n + 1, file, instance);
        }
    }

    /** Each class changes under its own frames, which go on running the old version. */
    static void underRunningFrames(int count) {
        for (int n = 0; n < count; n++) {
            int number = n;
            ClassFile file = ClassFile.numbered(n);
            Runnable instance = new Loader().instantiate(file);
            Answer.beforeWork = () -> change(number, file, instance);
            Answer.check(n, file, instance);
        }
    }

    /** Each class changes twice while its frames wait in the heap, and is dropped after its turn. */
    static void whileFrozen(int count) throws Exception {
        ThreadFactory factory = Threads.ofVirtual();
        Semaphore arrived = new Semaphore(0), changed = new Semaphore(0);
        Answer.beforeWork = () -> {
            arrived.release();
            changed.acquireUninterruptibly();
        };
        for (int n = 0; n < count; n++) {
            int number = n;
            ClassFile file = ClassFile.numbered(n);
            Runnable instance = new Loader().instantiate(file);
            Thread thread = factory.newThread(() -> Answer.check(number, file, instance));
            thread.start();
            arrived.acquire();
            while (thread.getState() != Thread.State.WAITING) Thread.yield();
            change(number, file, instance);
            change(number + 1, file, instance);
            if (n % 4 == 0) System.gc();
            changed.release();
            thread.join();
        }
    }

    /** One class, whose lines alone move. Each version runs under a number of its own. */
    static void againAndAgain(int count) throws Exception {
        Answer.steps *= 10;
        ClassFile file = ClassFile.numbered(0);
        Runnable instance = new Loader().instantiate(file);
        Answer.check(0, file, instance);
        for (int n = 1; n <= count; n++) {
            file.line = ClassFile.lineFor(n);
            instrumentation.redefineClasses(new ClassDefinition(instance.getClass(), file.bytes()));
            // Frees the old versions, so that later ones take their addresses.
            if (n % 4 == 0) System.gc();
            Answer.check(n, file, instance);
        }
    }

    /** Takes turns: by redefinition or retransformation, of the bytecode or of the lines alone. */
    private static void change(int turn, ClassFile file, Runnable instance) {
        file.line++;
        file.padding = turn & 1;
        Class<?> type = instance.getClass();
        retransformed = (turn & 2) == 0 ? null : file.bytes();
        try {
            if (retransformed != null) instrumentation.retransformClasses(type);
            else instrumentation.redefineClasses(new ClassDefinition(type, file.bytes()));
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }
}
