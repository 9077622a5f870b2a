package census;

import static census.Census.add;

import jdk.jfr.Event;

/** The intrinsics for half-precision numbers and for JFR, whose classes older JDKs lack. */
final class Recent {
    private static final class Tick extends Event {}

    private static volatile float number = 0.7f;

    private Recent() {}

    static void addAll() {
        add("numbers.half", () -> number = Float.float16ToFloat(Float.floatToFloat16(number)));
        add("virtual.recorded", Census.on(Thread.ofVirtual().factory()), () -> {
            new Tick().commit();
            Thread.yield();
        });
    }
}
