package census;

import static census.Census.add;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/** Calls down to the C library, and up from it. */
final class Panama {
    private static final Linker LINKER = Linker.nativeLinker();
    private static final FunctionDescriptor OF_STRLEN = FunctionDescriptor.of(JAVA_LONG, ADDRESS);
    private static final MethodHandle STRLEN = find("strlen", OF_STRLEN);
    private static final MethodHandle STRLEN_AS_LEAF = find("strlen", OF_STRLEN, asLeaf());
    private static final MethodHandle QSORT =
            find("qsort", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS));

    private Panama() {}

    static void addAll() throws ReflectiveOperationException {
        MemorySegment text = Arena.global().allocate(1000), numbers = Arena.global().allocate(24);
        text.asSlice(0, 999).fill((byte) 'a');
        FunctionDescriptor comparator = FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS);
        MemorySegment callback = LINKER.upcallStub(
                MethodHandles.lookup().findStatic(Panama.class, "compare", comparator.toMethodType()),
                comparator, Arena.global());

        add("panama.down", () -> Census.sink += (long) STRLEN.invokeExact(text));
        add("panama.leaf", () -> Census.sink += (long) STRLEN_AS_LEAF.invokeExact(text));
        add("panama.up", () -> {
            QSORT.invokeExact(numbers, 3L, 8L, callback);
        });
        add("panama.fill", () -> text.asSlice(0, 999).fill((byte) 'a'));
    }

    private static int compare(MemorySegment left, MemorySegment right) {
        return Long.compare(left.address(), right.address());
    }

    private static MethodHandle find(String name, FunctionDescriptor type, Linker.Option... options) {
        return LINKER.downcallHandle(LINKER.defaultLookup().find(name).orElseThrow(), type, options);
    }

    /** The thread then stays in Java. JDK 22 renamed the option. */
    private static Linker.Option asLeaf() {
        try {
            return (Linker.Option) (Runtime.version().feature() == 21
                    ? Linker.Option.class.getMethod("isTrivial").invoke(null)
                    : Linker.Option.class.getMethod("critical", boolean.class).invoke(null, false));
        } catch (ReflectiveOperationException missing) {
            throw new AssertionError(missing);
        }
    }
}
