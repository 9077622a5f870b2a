"""Generates a Java program from a seed, together with its call graph.

Its methods lie in layers, and each calls a few of the next layer only. So no stack stays legal
when an inner frame is skipped, or any frame repeated or moved. Each method has a class of its
own, whose name says how it is to run, and each statement a line of its own.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random

from call_graph import CallGraph

MAIN_CLASS = "generated.Program"
LAYERS = 8
LAYER_WIDTH = 32
CALLS_PER_METHOD = 2
RECEIVERS = 4  # the JITs inline at most two


@dataclass(frozen=True)
class Linkage:
    """A way to be called. The method's name says which."""

    name: str
    modifiers: str = "static"
    supertype: str = ""  # set if calls are dispatched through it
    inherits: str = ""
    parameters: str = "int x"
    arguments: str = "x"
    result: str = "x"


STATIC = Linkage("byStatic")
LOCKED = Linkage("withLock", "static synchronized")
STACK_ARGUMENTS = Linkage(
    "withStackArguments",
    parameters=", ".join(["int x", *(f"long a{i}, double b{i}" for i in range(10))]),
    arguments=", ".join(["x", *(f"x + {i}, x - {i}" for i in range(10))]),
    result="x + (int) (a0 + a9) + (int) (b0 - b9)",
)
INTERFACE = Linkage("byInterface", "public", "Callable", "implements")
VIRTUAL = Linkage("byVirtual", "public", "Base", "extends")
LAYER_LINKAGES = [INTERFACE] * 8 + [VIRTUAL] * 8 + [LOCKED] * 3 + [STACK_ARGUMENTS] * 5
LAYER_LINKAGES += [STATIC] * (LAYER_WIDTH - len(LAYER_LINKAGES))

DISPATCHED_MODES = ["Interpreted", "C1", "C1", "C2", "C2", "C2"]
STATIC_MODES = DISPATCHED_MODES + ["Inlined"] * 6


@dataclass(frozen=True)
class Statement:
    """One line, which works on the variable x."""

    text: str
    callees: tuple[str, ...] = ()


ARRAYCOPY = "java/lang/System.arraycopy"
WORK = [
    Statement("for (int i = x & 15; i > 0; i--) x ^= x << 5 ^ i;"),
    Statement("System.arraycopy(Data.from, x & 7, Data.to, 0, x >>> 23);", (ARRAYCOPY,)),
    Statement("x += (int) (9 * Math.sin(x & 1023));", ("java/lang/Math.sin",)),
    Statement("x += (int) Math.pow(x & 1023, 1.1);", ("java/lang/Math.pow",)),
    Statement("if (Data.mixed[x >>> 30] instanceof Red) x++;"),
    Statement("if (Data.mixed[x >>> 30] instanceof Blue) x--;"),
    Statement("Data.garbage = new int[x >>> 26];"),
    Statement("Data.garbage = new Cell(x);", ("generated/Cell.<init>",)),
    Statement("synchronized (Data.mixed) { x += Data.to[x & 7]; }"),
]
# The JVM constructs the last two kinds itself, in a call from its own code back into Java.
THROWS = [
    Statement("if (x >>> 25 == 0) throw new Failure();", ("generated/Failure.<init>",)),
    Statement("x += 1000 / (x >>> 25);", ("java/lang/ArithmeticException.<init>",)),
    Statement(
        "x += (x >>> 25 == 0 ? null : Data.from).length;",
        ("java/lang/NullPointerException.<init>",),
    ),
]
# Half of this layer's calls have a handler. Other exceptions unwind to Program.round().
CATCHING_LAYER = 3
FIRST_THROWING_LAYER = 6

SUPPORT = """\
interface Callable { int byInterface(int x); }
abstract class Base { public abstract int byVirtual(int x); }
interface Red {}
interface Blue {}
class Purple implements Red, Blue {}
class Crimson implements Red {}
class Navy implements Blue {}
class Data {
    static final int[] from = new int[1024], to = new int[1024];
    static final Object[] mixed = {new Purple(), new Crimson(), new Navy(), new Object()};
    static Object garbage;
}"""
# These are in the main class, so that main() itself causes no class to be loaded.
MAIN_HELPERS = """\
    static ThreadMXBean clock;
    static long end;

    // Loads each class now, or a class loader's frames could appear above any method.
    static void prepare(String[] arguments) throws ClassNotFoundException {
        for (Class<?> type : Classes.used) Class.forName(type.getName());
        clock = ManagementFactory.getThreadMXBean();
        end = clock.getCurrentThreadCpuTime() + Long.parseLong(arguments[0]) * 1_000_000;
    }

    static boolean goesOn() {
        return clock.getCurrentThreadCpuTime() < end;
    }

    static void finish() {
        long unloaded = ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount();
        System.out.println("fact unloaded_classes " + unloaded);
    }"""
SUPPORT_CLASSES = """Callable Base Red Blue Data Cell Failure Receivers Object System Math
RuntimeException ArithmeticException NullPointerException""".split()


@dataclass(frozen=True)
class Node:
    klass: str
    linkage: Linkage

    @property
    def method(self) -> str:
        return f"generated/{self.klass}.{self.linkage.name}"


@dataclass(frozen=True)
class Program:
    source: str  # of Program.java, whose argument is the milliseconds of CPU time to run for
    graph: CallGraph


def catching(call: Statement) -> Statement:
    return Statement(f"try {{ {call.text} }} catch (RuntimeException e) {{ x++; }}", call.callees)


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.lines = ["package generated;", "import java.lang.management.*;"]
        self.receiver_arrays: list[str] = []
        # A native method: it has no lines, and calls nothing.
        self.graph = CallGraph("generated/Program.main", {ARRAYCOPY: {}})

    def program(self) -> Program:
        layers = [self.choose_layer(depth) for depth in range(LAYERS)]
        self.add_main_class(layers[0])
        for depth, layer in enumerate(layers):
            calls = self.deal_calls(layers[depth + 1]) if depth + 1 < LAYERS else iter(())
            for node in layer:
                own_calls = list(islice(calls, CALLS_PER_METHOD))
                self.add_node(node, self.choose_body(depth, own_calls))
        self.add_support([node.klass for layer in layers for node in layer])
        return Program("\n".join(self.lines) + "\n", self.graph)

    def choose_layer(self, depth: int) -> list[Node]:
        nodes = []
        for place, linkage in enumerate(LAYER_LINKAGES):
            mode = self.random.choice(DISPATCHED_MODES if linkage.supertype else STATIC_MODES)
            nodes.append(Node(f"{mode}_{depth}_{place}", linkage))
        return nodes

    def deal_calls(self, layer: list[Node]) -> Iterator[Statement]:
        """Endless. Calls every method of the layer before it calls one again."""
        while True:
            for node in self.random.sample(layer, len(layer)):
                yield self.call_of(node, layer)

    def call_of(self, node: Node, layer: list[Node]) -> Statement:
        linkage = node.linkage
        receivers, target = [node], node.klass
        if linkage.supertype:
            others = [other for other in layer if other.linkage == linkage and other != node]
            receivers += self.random.sample(others, RECEIVERS - 1)
            array = f"site{len(self.receiver_arrays)}"
            instances = ", ".join(f"new {receiver.klass}()" for receiver in receivers)
            self.receiver_arrays.append(
                f"    static final {linkage.supertype}[] {array} = {{{instances}}};"
            )
            target = f"Receivers.{array}[(x >>> 16) % {RECEIVERS}]"
        text = f"x = {target}.{linkage.name}({linkage.arguments});"
        return Statement(text, tuple(receiver.method for receiver in receivers))

    def choose_body(self, depth: int, calls: list[Statement]) -> list[Statement]:
        if depth == CATCHING_LAYER:
            calls = [catching(calls[0]), *calls[1:]]
        body = [*calls, self.random.choice(WORK)]
        if depth >= FIRST_THROWING_LAYER and self.random.random() < 0.25:
            body.append(self.random.choice(THROWS))
        self.random.shuffle(body)
        return [Statement(f"x = x * 1664525 + {self.random.getrandbits(30)};"), *body]

    def add_method(self, method: str, declaration: str, body: Sequence[Statement]) -> None:
        numbered = self.graph.calls[method] = {}
        indented = [Statement(f"    {each.text}", each.callees) for each in body]
        for statement in [Statement(f"{declaration} {{"), *indented, Statement("}")]:
            self.lines.append(f"    {statement.text}")
            numbered[len(self.lines)] = set(statement.callees)

    def add_node(self, node: Node, body: list[Statement]) -> None:
        linkage = node.linkage
        parent = f" {linkage.inherits} {linkage.supertype}" if linkage.supertype else ""
        self.lines.append(f"class {node.klass}{parent} {{")
        declaration = f"{linkage.modifiers} int {linkage.name}({linkage.parameters})"
        self.add_method(node.method, declaration, [*body, Statement(f"return {linkage.result};")])
        self.lines.append("}")

    def add_main_class(self, first_layer: list[Node]) -> None:
        self.lines += ["public class Program {", *MAIN_HELPERS.splitlines()]
        main = [
            Statement("prepare(arguments);", ("generated/Program.prepare",)),
            Statement("int x = 0;"),
            Statement("while (goesOn())", ("generated/Program.goesOn",)),
            Statement("    x = round(x);", ("generated/Program.round",)),
            Statement("finish();", ("generated/Program.finish",)),
        ]
        declaration = "public static void main(String[] arguments) throws Exception"
        self.add_method(self.graph.root, declaration, main)
        calls = [catching(self.call_of(node, first_layer)) for node in first_layer]
        calls.append(Statement("return x;"))
        self.add_method("generated/Program.round", "static int round(int x)", calls)
        self.lines.append("}")

    def add_support(self, node_classes: list[str]) -> None:
        self.lines += ["class Cell {", "    final int value;"]
        body = [Statement("super();", ("java/lang/Object.<init>",)), Statement("value = x;")]
        self.add_method("generated/Cell.<init>", "Cell(int x)", body)
        self.lines += ["}", '@SuppressWarnings("serial") class Failure extends RuntimeException {']
        body = [Statement("super();", ("java/lang/RuntimeException.<init>",))]
        self.add_method("generated/Failure.<init>", "Failure()", body)
        self.lines += ["}", "class Receivers {", *self.receiver_arrays, "}"]
        literals = ", ".join(f"{name}.class" for name in SUPPORT_CLASSES + node_classes)
        self.lines.append(f"class Classes {{ static final Class<?>[] used = {{{literals}}}; }}")
        self.lines += SUPPORT.splitlines()


def generate(seed: int) -> Program:
    return Generator(seed).program()


def compiler_options(jdk_version: int) -> list[str]:
    """The JVM options that make each class run as its name says."""
    limit_type = "uintx" if jdk_version == 8 else "intx"
    commands = [
        "exclude,generated/Interpreted_*.*",
        "dontinline,generated/Interpreted_*.*",
        "dontinline,generated/C1_*.*",
        # C2 gives up at once, and the method stays with C1. JDK 8 has no directive for that.
        f"option,generated/C1_*.*,{limit_type},MaxNodeLimit,1",
        "dontinline,generated/C2_*.*",
        "inline,generated/Inlined_*.*",
    ]
    return [f"-XX:CompileCommand={command}" for command in commands]
