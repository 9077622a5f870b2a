/* Usage: busy HABIT [ARGUMENT...]  Spends CPU time in the ways that test_preload.py asks for. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long milliseconds;
static char **words;

/* More than a small thread's stack, out of which glibc takes it. */
__attribute__((used)) static _Thread_local char large_variable[2 << 20];

static long cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define BURNER(name)                                                                               \
    static __attribute__((noinline)) void name(void)                                               \
    {                                                                                              \
        for (const long end = cpu_ms() + milliseconds; cpu_ms() < end;) {                          \
            for (volatile int i = 0; i < 20000 + __LINE__; i++)                                    \
                continue;                                                                          \
        }                                                                                          \
    }

BURNER(in_main)
BURNER(in_thread)
BURNER(in_child)
BURNER(in_first)
BURNER(in_other)
BURNER(after_exec)

static void require(int condition)
{
    if (!condition)
        abort();
}

/* Each is deleted before it runs. */
static void reload(void)
{
    milliseconds = strtol(words[4], NULL, 10);
    for (long round = strtol(words[5], NULL, 10); round > 0; round--) {
        const int from = open(words[2 + round % 2], O_RDONLY), to = creat("plugin.so", 0700);
        require(sendfile(to, from, NULL, 1 << 30) > 0 && close(from) == 0 && close(to) == 0);
        void *plugin = dlopen("./plugin.so", RTLD_NOW);
        require(plugin && unlink("plugin.so") == 0);
        void (**call)(void (*)(void)) = dlsym(plugin, "plugin_call");
        (*call)(round % 2 ? in_other : in_first);
        dlclose(plugin);
    }
}

static void *run_thread(void *unused)
{
    in_thread();
    return unused;
}

static void threads(void)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_t started[3];
    for (int i = 0; i < 3; i++)
        require(pthread_create(&started[i], NULL, run_thread, NULL) == 0);
    for (int i = 0; i < 3; i++)
        pthread_join(started[i], NULL);
}

static void main_leaves_first(void)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, run_thread, NULL) == 0);
    pthread_exit(NULL);
}

static void wait_for(pid_t child)
{
    int status;
    require(waitpid(child, &status, 0) == child && status == 0);
}

static void forks(void)
{
    in_main();
    const pid_t child = fork();
    if (child == 0) {
        in_child();
        _exit(0);
    }
    printf("%d\n", child);
    wait_for(child);
}

/* As a shell or a service manager does, while another thread is sampled. */
static void spawns(void)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, run_thread, NULL) == 0);
    for (int i = 0; i < 30; i++) {
        const pid_t child = fork();
        if (child == 0) {
            for (int number = 1; number < NSIG; number++)
                signal(number, SIG_DFL);
            milliseconds = 10;
            in_child();
            execle("/bin/true", "true", NULL, (char *[]){NULL});
        }
        wait_for(child);
    }
    pthread_join(thread, NULL);
}

static void execs(void)
{
    in_main();
    execl("/no/such/program", "program", NULL);
    execlp(words[0], words[0], "after-exec", NULL);
}

static void leaves_its_directory(void)
{
    require(chdir("/") == 0);
    in_main();
}

static void runs_until_killed(void)
{
    for (in_main();;)
        pause();
}

static __attribute__((noinline)) void descend(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth == 0)
        in_main();
    else
        descend(depth - 1);
    __asm__ volatile("");
}

static void goes_deep(void)
{
    descend(3000);
}

static void raises(void)
{
    const int number = (int)strtol(words[2], NULL, 10);
    signal(number, SIG_DFL);
    in_main();
    sigset_t all, none;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &none);
    raise(number);
    sigsuspend(&none);
}

static sigjmp_buf recovery;

static void recover(int number)
{
    siglongjmp(recovery, number);
}

static void faults(void)
{
    volatile char *forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const bool was_default = signal(SIGSEGV, recover) == SIG_DFL;
    /* Its child shares its memory, and resets the handler. */
    const pid_t child = vfork(); /* NOLINT(*vfork) */
    if (child == 0)
        _exit(signal(SIGSEGV, SIG_DFL) != recover); /* NOLINT(*Vfork) */
    wait_for(child);
    if (!sigsetjmp(recovery, 1))
        *forbidden = 1;
    require(was_default && signal(SIGSEGV, SIG_DFL) == recover);
    puts("was default, handled");
    fflush(stdout);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    *forbidden = 1;
}

static void waits_for_any_signal(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    in_main();
    require(sigtimedwait(&all, NULL, &(struct timespec){0}) < 0);
}

/* Its unwind table says that its frame is at address 8. */
static __attribute__((noinline)) void has_a_false_frame(void)
{
    __asm__ volatile(".cfi_remember_state\n.cfi_escape 0x0f, 1, 0x38" : : : "memory");
    in_main();
    __asm__ volatile(".cfi_restore_state" : : : "memory");
}

/* Neither a mask nor a handler for one fault may let the unwinder's faults through. */
static void calls_a_false_frame(void)
{
    sigset_t all;
    sigfillset(&all);
    sysv_signal(SIGSEGV, _exit);
    sigprocmask(SIG_BLOCK, &all, NULL);
    has_a_false_frame();
}

static volatile sig_atomic_t urgent_signals;

static void count_urgent(int number)
{
    urgent_signals += number == SIGURG;
}

static void handles_sigurg(void)
{
    signal(SIGURG, count_urgent);
    in_main();
    raise(SIGURG);
    require(urgent_signals == 1);
}

static void looks_up(void)
{
    for (char **name = words + 2; *name; name++) {
        if (dlsym(RTLD_DEFAULT, *name))
            puts(*name);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } habits[] = {
        {"plain", in_main},
        {"reload", reload},
        {"threads", threads},
        {"fork", forks},
        {"spawn", spawns},
        {"exec", execs},
        {"after-exec", after_exec},
        {"deep", goes_deep},
        {"chdir", leaves_its_directory},
        {"pause", runs_until_killed},
        {"pthread_exit", main_leaves_first},
        {"raise", raises},
        {"fault", faults},
        {"sigwait", waits_for_any_signal},
        {"false-frame", calls_a_false_frame},
        {"urgent", handles_sigurg},
        {"look-up", looks_up},
    };
    const char *duration = getenv("BUSY_MILLISECONDS");
    milliseconds = duration ? strtol(duration, NULL, 10) : 200;
    words = argv;
    for (size_t i = 0; argc > 1 && i < sizeof habits / sizeof *habits; i++) {
        if (strcmp(argv[1], habits[i].name) == 0) {
            habits[i].run();
            return 0;
        }
    }
    return 2;
}
