/** Allocates value objects on the heap. It needs JDK 28's preview, so it is run as a source file. */
public class Values {
    value record Box(long a, long b, long c) {}

    static volatile Object sink;

    public static void main(String[] arguments) {
        for (int i = 0; i < 10_000_000; i++) sink = new Box(i, i, i);
    }
}
