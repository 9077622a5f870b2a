package census;

import static census.Census.add;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;

/** Calls that fail in a vtable or an itable, since the receiver's class has changed after javac saw it. */
final class Mismatches {
    public interface Wanted {
        int offered();
    }

    public interface Fitting extends Wanted {}

    public interface Foreign {}

    public abstract static class Base implements Wanted {
        public static Wanted newest;
    }

    public static final class Derived extends Base {
        public int offered() { return 1; }
    }

    /** The verifier lets any object pass for an interface. */
    public static final class Direct implements Fitting {
        public Direct() { Base.newest = this; }

        public int offered() { return 2; }
    }

    private static final class Loader extends ClassLoader {
        /** An object of a copy of the class, in which a name is replaced by another of the same length. */
        Object makeChanged(Class<?> type, String name, String replacement) throws IOException, ReflectiveOperationException {
            try (InputStream file = getResourceAsStream(type.getName().replace('.', '/') + ".class")) {
                byte[] bytes = new byte[file.available()];
                new DataInputStream(file).readFully(bytes);
                bytes = new String(bytes, ISO_8859_1).replace(name, replacement).getBytes(ISO_8859_1);
                return defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
            }
        }
    }

    private Mismatches() {}

    static void addAll() throws IOException, ReflectiveOperationException {
        Base[] bases = {
            new Derived(),
            (Base) new Loader().makeChanged(Derived.class, "", ""),
            (Base) new Loader().makeChanged(Derived.class, "", ""),
            (Base) new Loader().makeChanged(Derived.class, "offered", "renamed"),
        };
        add("exceptions.abstract", () -> {
            for (Base base : bases) calledOnClass(base);
        });
        new Loader().makeChanged(Direct.class, "$Fitting", "$Foreign");
        Wanted[] receivers = {bases[0], bases[1], bases[2]};
        add("exceptions.incompatible", () -> {
            for (Wanted receiver : receivers) calledOnInterface(receiver);
            calledOnInterface(Base.newest);
        });
    }

    private static void calledOnClass(Base receiver) {
        try {
            Census.sink += receiver.offered();
        } catch (AbstractMethodError expected) {
            Census.sink++;
        }
    }

    private static void calledOnInterface(Wanted receiver) {
        try {
            Census.sink += receiver.offered();
        } catch (IncompatibleClassChangeError expected) {
            Census.sink++;
        }
    }
}
