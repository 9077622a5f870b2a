package workloads;

/** Attach PID LIBRARY OPTIONS: what jcmd's JVMTI.agent_load does, which JDK 8 lacks. */
public final class Attach {
    public static void main(String[] arguments) throws Exception {
        Class<?> type = Class.forName("com.sun.tools.attach.VirtualMachine");
        Object vm = type.getMethod("attach", String.class).invoke(null, arguments[0]);
        type.getMethod("loadAgentPath", String.class, String.class)
                .invoke(vm, arguments[1], arguments[2]);
        System.out.println("return code: 0");
    }
}
