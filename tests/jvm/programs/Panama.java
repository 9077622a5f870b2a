import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/** Panama MILLISECONDS: sorts with the C library's qsort, which calls back. For JDK 21 and later. */
public final class Panama {
    private static final long COUNT = 2000;

    private static int compare(MemorySegment left, MemorySegment right) {
        return Long.compare(left.address() * 31 % 1009, right.address() * 31 % 1009);
    }

    public static void main(String[] arguments) throws Throwable {
        Linker linker = Linker.nativeLinker();
        FunctionDescriptor comparator =
                FunctionDescriptor.of(ValueLayout.JAVA_INT, ValueLayout.ADDRESS, ValueLayout.ADDRESS);
        MethodHandle compare =
                MethodHandles.lookup().findStatic(Panama.class, "compare", comparator.toMethodType());
        MemorySegment callback = linker.upcallStub(compare, comparator, Arena.global());
        MethodHandle sort = linker.downcallHandle(linker.defaultLookup().find("qsort").orElseThrow(),
                FunctionDescriptor.ofVoid(ValueLayout.ADDRESS, ValueLayout.JAVA_LONG,
                        ValueLayout.JAVA_LONG, ValueLayout.ADDRESS));
        MemorySegment numbers = Arena.global().allocate(8 * COUNT);
        long deadline = System.nanoTime() + 1_000_000 * Long.parseLong(arguments[0]);
        do {
            sort.invokeExact(numbers, COUNT, 8L, callback);
        } while (System.nanoTime() < deadline);
    }
}
