package workloads;

/** Loads 20,000 classes of 20 methods into one loader. */
public final class ManyClasses {
    private ManyClasses() {}

    public static void main(String[] arguments) {
        Answer.garbage = BindingCost.load(20_000, 20_000, 20);
    }
}
