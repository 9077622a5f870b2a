package workloads;

/** A throw-away class loader. */
public final class Loader extends ClassLoader {
    static {
        registerAsParallelCapable();
    }

    public Loader() {
        super(Loader.class.getClassLoader());
    }

    public Runnable instantiate(ClassFile file) {
        byte[] bytes = file.bytes();
        return instantiate(defineClass(file.name.replace('/', '.'), bytes, 0, bytes.length));
    }

    static Runnable instantiate(Class<?> type) {
        try {
            return (Runnable) type.getConstructor().newInstance();
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }
}
