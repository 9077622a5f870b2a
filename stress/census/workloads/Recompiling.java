package census;

import static census.Census.add;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;

/** Frames that change their kind while they run: by OSR, and by deoptimization. */
final class Recompiling {
    private static final RuntimeException FLOW = new RuntimeException("", null, false, false) {};
    private static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 0));
    private static final MethodHandle HANDLE = SITE.dynamicInvoker();
    private static final MethodHandle[] TARGETS = {SITE.getTarget(), MethodHandles.constant(int.class, 1)};
    private static final int DEOPTIMIZING_STEPS = 5;
    private static int changes, surpriseCount;
    private static boolean wasStepping;

    private Recompiling() {}

    static void addAll() {
        add("recompiling.osr", () -> calledOften(++changes % 3_000 == 0 ? 10_000_000 : Census.isStepping ? 100 : 0));
        add("recompiling.return", () -> calledDependent(isFirstStepped(), false));
        add("recompiling.throw", () -> calledDependent(isFirstStepped(), true));
        add("recompiling.trap", () -> {
            boolean surprises = isFirstStepped();
            if (surprises) Census.stepOn(DEOPTIMIZING_STEPS);
            Census.sink += calledSurprised(surprises ? ++surpriseCount : 0);
        });
        /* For the timer: as often as the compiler can keep up with. */
        add("recompiling.often", () -> calledDependent(++changes % 20_000 == 0, false));
    }

    /** Once in each stage, since the code that is thrown away is not compiled again at once. */
    private static boolean isFirstStepped() {
        boolean isFirst = Census.isStepping && !wasStepping;
        wasStepping = Census.isStepping;
        return isFirst;
    }

    private static void calledOften(int rounds) {
        if (rounds > 0) Census.sink += calledRarely(rounds);
    }

    /** Too rarely to be compiled, but for its loop. So its compiled caller calls the interpreter. */
    private static long calledRarely(int rounds) {
        long hash = 1;
        for (int i = 0; i < rounds; i++) hash = hash * 31 + i;
        return hash;
    }

    /** A new target throws this method's code away while its callee runs. */
    private static void calledDependent(boolean changesTarget, boolean throwsOut) throws Throwable {
        try {
            Census.sink += calledChanging(changesTarget, throwsOut) + (int) HANDLE.invokeExact();
        } catch (RuntimeException expected) {
            Census.sink += (int) HANDLE.invokeExact();
        }
    }

    /** The exception that it catches leaves its own address in registers. */
    private static int calledChanging(boolean changesTarget, boolean throwsOut) {
        if (changesTarget) interpretedChange();
        try {
            calledThrowing();
        } catch (RuntimeException expected) {
            if (throwsOut) throw expected;
        }
        return 1;
    }

    private static void interpretedChange() {
        SITE.setTarget(TARGETS[SITE.getTarget() == TARGETS[0] ? 1 : 0]);
        Census.stepOn(DEOPTIMIZING_STEPS);
    }

    private static void calledThrowing() {
        throw FLOW;
    }

    private static int calledSurprised(int value) {
        return inlinedSurprised(value) + 1;
    }

    /** Each value takes a branch that has never been taken. */
    private static int inlinedSurprised(int value) {
        if (value == 0) return 0;
        if (value < 3) return 1;
        if (value < 4) return 2;
        return value < 5 ? 3 : 4;
    }
}
