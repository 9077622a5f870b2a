package census;

import static census.Census.add;

import jdk.jfr.Event;
import jdk.jfr.Recording;

/** The other intrinsics that JDK 8 cannot compile. */
final class Recent {
    private static final class Tick extends Event {}

    private static volatile float number = 0.7f;

    private Recent() {}

    static void addAll() {
        add("numbers.half", () -> number = Float.float16ToFloat(Float.floatToFloat16(number)));
        add("virtual.recorded", measurement -> {
            try (Recording recording = new Recording()) {
                recording.setToDisk(false);
                recording.start();
                Census.on(Thread.ofVirtual().factory()).surround(measurement);
            }
        }, () -> {
            new Tick().commit();
            Thread.yield();
        });
    }
}
