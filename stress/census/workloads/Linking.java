package census;

import static census.Census.add;
import static census.Census.stepOn;

import java.util.function.IntSupplier;

/** What a method does only the first time. Under -Xcomp, its compiled code is patched for that. */
final class Linking {
    private static final class Unloaded {
        int field;
    }

    private static final class Returned {
        int field;
    }

    private static final class Mirrored {}

    private static final class Uninitialized {
        static int field = Calls.calledLeaf(1);
    }

    private static final class NotYetMade {
        static {
            Census.sink++;
        }
    }

    private static boolean hasLinked;

    private Linking() {}

    static void addAll() {
        add("linking.once", () -> {
            if (!hasLinked) calledLinking(NotYetMade.class);
            hasLinked = true;
        });
    }

    private static Returned interpretedMaking() {
        Returned made = new Returned();
        stepOn(1);
        return made;
    }

    private static void calledLinking(Class<?> loaded) {
        stepOn(10);
        Census.sink += new Unloaded().field;
        stepOn(1);
        Census.kept = Mirrored.class;
        stepOn(10);
        Census.sink += interpretedMaking().field;
        stepOn(10);
        Census.sink += Uninitialized.field;
        stepOn(2);
        Census.kept = new NotYetMade();
        stepOn(1);
        Census.kept = (IntSupplier) loaded::getModifiers;
    }
}
