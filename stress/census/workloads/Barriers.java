package census;

import static census.Census.add;

import java.lang.ref.WeakReference;
import java.util.concurrent.atomic.AtomicReference;

/** The collector's barriers. Their slow paths run only during a collection, so one always runs. */
final class Barriers {
    private static final class Node {
        Node next;
        Object value;
        WeakReference<Node> weak;
    }

    private static final int WEAK_PERIOD = 64;
    private static final Node[] NODES = new Node[1 << 18];
    private static final Object[] COPIES = new Object[16];
    private static final AtomicReference<Object> SHARED = new AtomicReference<>();
    private static int position;

    private Barriers() {}

    static void addAll() {
        Census.Setting collecting = measurement -> {
            for (int i = 0; i < NODES.length; i++) NODES[i] = new Node();
            for (Node node : NODES) node.next = any();
            for (int i = 0; i < NODES.length; i += WEAK_PERIOD) NODES[i].weak = new WeakReference<>(any());
            Census.beside(() -> {
                System.gc();
                Thread.sleep(2);
            }).surround(measurement);
        };
        add("barriers.loads", collecting, () -> {
            for (int i = 0; i < 20; i++) Census.kept = calledNext(any());
            for (int i = 0; i < 4; i++) Census.kept = NODES[(position / WEAK_PERIOD ^ i) * WEAK_PERIOD].weak.get();
        });
        add("barriers.stores", collecting, () -> {
            for (int i = 0; i < 100; i++) any().value = new Node();
        });
        add("barriers.atomics", collecting, () -> {
            for (int i = 0; i < 10; i++) SHARED.compareAndSet(SHARED.getAndSet(any()), any());
            SHARED.compareAndSet(SHARED.get(), any());
        });
        add("barriers.copies", collecting, () -> {
            any();
            System.arraycopy(NODES, position / 2, COPIES, 0, COPIES.length);
            Census.kept = COPIES.clone();
        });
    }

    private static Node any() {
        position = (position + 40_503) % NODES.length;
        return NODES[position];
    }

    /** Its entry has a barrier too. */
    private static Node calledNext(Node node) {
        return node.next.next;
    }
}
