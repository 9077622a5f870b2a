package workloads;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;

/** A Runnable whose run() calls one static method of its own, which calls Answer.end(). */
public final class ClassFile {
    private static final int PUBLIC = 0x1, STATIC = 0x8, SUPER = 0x20;
    private static final int UTF8 = 1, CLASS = 7, METHOD_REF = 10, NAME_AND_TYPE = 12;
    private static final int ALOAD_0 = 0x2a, RETURN = 0xb1;
    private static final int INVOKESPECIAL = 0xb7, INVOKESTATIC = 0xb8;

    final String name, method;
    /** Of the calls in run() and in the method. */
    int line;
    /** Methods that never run. */
    int spareMethods;
    /** No-ops before each call, to make one version's bytecode differ from another's. */
    int padding;
    /** Gives each of those no-ops a line of its own, which makes a long line table. */
    boolean paddingHasLines;

    private ByteArrayOutputStream poolBytes, methodBytes;
    private DataOutputStream pool, methods;
    private int poolCount, voidType, codeAttribute, linesAttribute;

    public ClassFile(String name, String method, int line) {
        this.name = name;
        this.method = method;
        this.line = line;
    }

    static ClassFile numbered(int number) {
        return new ClassFile("workloads/Generated" + number, "method" + number, lineFor(number));
    }

    static int lineFor(int number) {
        return 1 + number % 60_000;
    }

    int methodCount() {
        return 3 + spareMethods;
    }

    byte[] bytes() {
        try {
            return write();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private byte[] write() throws IOException {
        pool = new DataOutputStream(poolBytes = new ByteArrayOutputStream());
        methods = new DataOutputStream(methodBytes = new ByteArrayOutputStream());
        poolCount = 0;
        voidType = text("()V");
        codeAttribute = text("Code");
        linesAttribute = text("LineNumberTable");
        int self = constant(CLASS, text(name)), object = constant(CLASS, text("java/lang/Object"));
        int runnable = constant(CLASS, text("java/lang/Runnable"));
        int answer = constant(CLASS, text("workloads/Answer"));

        int superInit = methodRef(object, "<init>");
        addMethod(PUBLIC, "<init>", ALOAD_0, INVOKESPECIAL, superInit >> 8, superInit, RETURN);
        addCaller(PUBLIC, "run", methodRef(self, method));
        for (int i = 0; i < spareMethods; i++) addMethod(STATIC, "spare" + i, RETURN);
        addCaller(STATIC, method, methodRef(answer, "end"));

        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        writeShorts(out, 0xCAFE, 0xBABE, 0, 52, poolCount + 1);
        poolBytes.writeTo(out);
        writeShorts(out, PUBLIC | SUPER, self, object, 1, runnable, 0, methodCount());
        methodBytes.writeTo(out);
        writeShorts(out, 0);
        return bytes.toByteArray();
    }

    private void addCaller(int access, String caller, int callee) throws IOException {
        int[] code = new int[padding + 4];
        int[] call = {INVOKESTATIC, callee >> 8, callee, RETURN};
        System.arraycopy(call, 0, code, padding, call.length);
        addMethod(access, caller, code);
    }

    private void addMethod(int access, String methodName, int... code) throws IOException {
        writeShorts(methods, access, text(methodName), voidType, 1, codeAttribute);
        int extraLines = paddingHasLines && code.length > padding ? padding : 0;
        methods.writeInt(24 + code.length + 4 * extraLines);
        writeShorts(methods, 1, 1); // the sizes of its stack and locals
        methods.writeInt(code.length);
        for (int instruction : code) methods.writeByte(instruction);
        writeShorts(methods, 0, 1, linesAttribute);
        methods.writeInt(6 + 4 * extraLines);
        writeShorts(methods, 1 + extraLines);
        for (int i = 0; i < extraLines; i++) writeShorts(methods, i, 1 + i);
        writeShorts(methods, extraLines, line);
    }

    private int methodRef(int owner, String methodName) throws IOException {
        return constant(METHOD_REF, owner, constant(NAME_AND_TYPE, text(methodName), voidType));
    }

    private int text(String text) throws IOException {
        pool.writeByte(UTF8);
        pool.writeUTF(text);
        return ++poolCount;
    }

    private int constant(int tag, int... indexes) throws IOException {
        pool.writeByte(tag);
        writeShorts(pool, indexes);
        return ++poolCount;
    }

    private static void writeShorts(DataOutputStream out, int... values) throws IOException {
        for (int value : values) out.writeShort(value);
    }
}
