import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Scanner;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * What the benchmark and the soak ask of a lake's Java library. The arguments are TABLE_FOLDER and
 * then "read" or "compact THREADS", and the answer is one line of JSON. With no arguments, it gives
 * the checksum of each table folder on its input.
 *
 * <p>Timed work follows an untimed rehearsal, so that class loading and the JIT's first work are
 * not charged to the library.
 */
abstract class Tool {
    /** Files that are written but not yet part of the table. */
    interface Rewrite {
        void commit() throws Exception;

        void discard() throws Exception;
    }

    interface Work {
        void run() throws Exception;
    }

    /** The array may be reused. */
    abstract void read(Consumer<Object[]> rows) throws Exception;

    abstract Rewrite rewrite(int threads) throws Exception;

    static void run(String[] arguments, Function<String, Tool> open) throws Exception {
        if (arguments.length > 0) {
            System.out.println(open.apply(arguments[0]).answer(arguments));
            return;
        }
        for (Scanner folders = new Scanner(System.in); folders.hasNextLine(); ) {
            try {
                Checksum checksum = new Checksum();
                open.apply(folders.nextLine()).read(checksum::add);
                System.out.println(checksum.toJson());
            } catch (Exception failure) {
                failure.printStackTrace();
                System.out.println("\"the Java library cannot read it\"");
            }
        }
    }

    private String answer(String[] arguments) throws Exception {
        switch (arguments[1]) {
            case "read":
                read(row -> {});
                return time(() -> read(row -> {}));
            case "compact":
                int threads = Integer.parseInt(arguments[2]);
                rewrite(threads).discard();
                return time(() -> rewrite(threads).commit());
            default:
                throw new IllegalArgumentException("unknown action " + arguments[1]);
        }
    }

    static <T> List<T> inParallel(int threads, List<Callable<T>> jobs) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(threads);
        try {
            List<T> results = new ArrayList<>();
            for (var future : pool.invokeAll(jobs)) {
                results.add(future.get());
            }
            return results;
        } finally {
            pool.shutdown();
        }
    }

    private static Duration cpuTime() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
    }

    private static String time(Work work) throws Exception {
        Duration cpuBefore = cpuTime();
        long start = System.nanoTime();
        work.run();
        double seconds = (System.nanoTime() - start) / 1e9;
        double cpuSeconds = cpuTime().minus(cpuBefore).toNanos() / 1e9;
        return "{\"seconds\": " + seconds + ", \"cpu_seconds\": " + cpuSeconds + "}";
    }
}
