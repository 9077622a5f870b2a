package workloads;

/** Works under a lambda. With an argument it makes others first, which changes that one's name. */
public final class Lambdas {
    public static void main(String[] arguments) {
        if (arguments.length > 0) Answer.garbage = new Runnable[] {() -> {}, () -> {}};
        Answer.steps *= 200;
        Runnable work = () -> Answer.end();
        work.run();
    }
}
