package census;

import static census.Census.add;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.util.Collections;

/** Every way from one method to another. census.py never lets `interpreted...` be compiled. */
final class Calls {
    private interface Shape {
        int sides();
    }

    private abstract static class Base implements Shape {
        abstract int corners();
    }

    private static final Base[] SHAPES = {
        new Base() {
            public int sides() { return 3; }
            int corners() { return 3; }
        },
        new Base() {
            public int sides() { return 4; }
            int corners() { return 4; }
        },
        new Base() {
            public int sides() { return interpretedLeaf(4); }
            int corners() { return interpretedLeaf(4); }
        },
    };

    private static final MethodHandle CONSTANT = find("calledLeaf");
    private static MethodHandle variable = find("interpretedLeaf");

    private Calls() {}

    static void addAll() throws ReflectiveOperationException {
        Method method = Calls.class.getDeclaredMethod("calledLeaf", int.class);
        MethodHandle virtual =
                MethodHandles.lookup().findVirtual(Base.class, "corners", MethodType.methodType(int.class));
        MethodHandle ofInterface =
                MethodHandles.lookup().findVirtual(Shape.class, "sides", MethodType.methodType(int.class));
        Runnable callback = () -> Census.sink += calledLeaf(1);

        add("calls.vtable", () -> {
            for (Base shape : SHAPES) Census.sink += shape.corners();
        });
        add("calls.itable", () -> {
            for (Shape shape : SHAPES) Census.sink += shape.sides();
        });
        add("calls.adapters", () -> Census.sink += calledWithMany(1, 2, 3, 4, 5, 6, 7, 8.0, SHAPES, 3));
        Object[] arguments = new Object[200];
        MethodHandle wide = MethodHandles.dropArguments(MethodHandles.constant(int.class, 1), 0, Collections.nCopies(arguments.length, Object.class)).asSpreader(Object[].class, arguments.length);
        add("calls.wide", () -> Census.sink += (int) wide.invokeExact(arguments));
        add("calls.recursion", () -> Census.sink += calledDeeply(12));
        add("calls.switch", () -> {
            for (int i = 0; i < 24; i++) Census.sink += calledSwitch(i);
        });
        add("calls.native", () -> Census.sink += Runtime.getRuntime().freeMemory());
        add("calls.jni", () -> Census.callThroughJni(callback));
        add("calls.reflection", () -> Census.kept = method.invoke(null, 1));
        add("calls.handles", () -> {
            Census.sink += (int) CONSTANT.invokeExact(1) + (int) variable.invokeExact(2);
            for (Base shape : SHAPES)
                Census.sink += (int) virtual.invokeExact(shape) + (int) ofInterface.invokeExact((Shape) shape);
        });
        add("calls.nanoTime", () -> {
            for (int i = 0; i < 10; i++) Census.sink += System.nanoTime();
        });
        add("calls.currentTimeMillis", () -> {
            for (int i = 0; i < 10; i++) Census.sink += System.currentTimeMillis();
        });
    }

    private static MethodHandle find(String name) {
        try {
            return MethodHandles.lookup().findStatic(Calls.class, name, MethodType.methodType(int.class, int.class));
        } catch (ReflectiveOperationException missing) {
            throw new AssertionError(missing);
        }
    }

    static int calledLeaf(int value) {
        return value + 1;
    }

    private static int interpretedLeaf(int value) {
        return calledLeaf(value);
    }

    /** Some arguments are on the stack, so the adapters must move it. */
    private static long calledWithMany(int a, long b, int c, long d, int e, long f, int g, double h, Object i, int depth) {
        return depth == 0 ? a + b + c + d + e + f + g + (long) h : interpretedWithMany(a, b, c, d, e, f, g, h, i, depth - 1) + 1;
    }

    private static long interpretedWithMany(int a, long b, int c, long d, int e, long f, int g, double h, Object i, int depth) {
        long first = a + b, second = c + d;
        return calledWithMany(a, first, c, second, e, f, g, h, i, depth) + 1;
    }

    private static int calledDeeply(int depth) {
        return depth == 0 ? 0 : depth % 5 == 0 ? interpretedDeeply(depth - 1) : calledDeeply(depth - 1) + 1;
    }

    private static int interpretedDeeply(int depth) {
        return calledDeeply(depth) + 1;
    }

    /** Enough cases for a jump table. */
    private static int calledSwitch(int value) {
        switch (value) {
            case 0: return 31;
            case 1: return value * 3;
            case 2: return value << 7;
            case 3: return -value;
            case 4: return value ^ 77;
            case 5: return calledLeaf(value);
            case 6: return 13;
            case 7: return value * 11;
            case 8: return value + 100;
            case 9: return value | 64;
            case 10: return 17;
            case 11: return value * 13;
            case 12: return value << 2;
            case 13: return value - 50;
            case 14: return value ^ 5;
            case 15: return 19;
            case 16: return value * 17;
            case 17: return value << 3;
            case 18: return value + 200;
            case 19: return value ^ 9;
            case 20: return 23;
            default: return 0;
        }
    }
}
