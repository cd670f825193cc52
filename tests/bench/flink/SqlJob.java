import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Properties;
import java.util.Scanner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Metric;
import org.apache.flink.metrics.MetricConfig;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.apache.flink.metrics.reporter.MetricReporterFactory;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/**
 * Runs a Flink SQL script on a cluster inside this process.
 *
 * <p>Usage: SqlJob FOLDER [RECORDS]. FOLDER holds job.properties and job.sql, whose last statement
 * is the job. With RECORDS, the job commits and stops once its source has emitted that many.
 * FOLDER/timing.json gets the instant at which the job was running, and the CPU time since.
 *
 * <p>With no arguments, each line of the input is a job: RECORDS CAP_MS FOLDER. It is cancelled when
 * it has run for that long, and its timing is printed without waiting for its end.
 */
public final class SqlJob {
    private static final long POLL_MS = 10;
    private static final List<Counter> SOURCE_COUNTERS = new CopyOnWriteArrayList<>();

    /** Hands us the sources' own counters: REST metrics lag by seconds and cost the job CPU. */
    public static final class SourceWatcher implements MetricReporter, MetricReporterFactory {
        @Override
        public MetricReporter createMetricReporter(Properties properties) {
            return this;
        }

        @Override
        public void notifyOfAddedMetric(Metric metric, String name, MetricGroup group) {
            if (name.equals("numRecordsOut")
                    && group.getAllVariables()
                            .getOrDefault("<operator_name>", "")
                            .startsWith("Source:")) {
                SOURCE_COUNTERS.add((Counter) metric);
            }
        }

        @Override
        public void notifyOfRemovedMetric(Metric metric, String name, MetricGroup group) {}

        @Override
        public void open(MetricConfig config) {}

        @Override
        public void close() {}
    }

    private static TableResult submit(Path folder) throws Exception {
        Properties properties = new Properties();
        try (var reader = Files.newBufferedReader(folder.resolve("job.properties"))) {
            properties.load(reader);
        }
        Configuration configuration = new Configuration();
        properties.forEach((key, value) -> configuration.setString((String) key, (String) value));
        configuration.setString(
                "metrics.reporter.sources.factory.class", SourceWatcher.class.getName());

        TableEnvironment tables = TableEnvironment.create(configuration);
        TableResult result = null;
        for (String statement : Files.readString(folder.resolve("job.sql")).split(";\n")) {
            result = tables.executeSql(statement);
        }
        return result;
    }

    private static void await(CompletableFuture<?> end, BooleanSupplier condition)
            throws InterruptedException {
        while (!condition.getAsBoolean()) {
            if (end.isDone()) {
                throw new IllegalStateException("the job ended early: " + end.join());
            }
            Thread.sleep(POLL_MS);
        }
    }

    private static long emitted() {
        return SOURCE_COUNTERS.stream().mapToLong(Counter::getCount).sum();
    }

    private static Duration cpuTime() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
    }

    /** With no `records`, the job must end by itself. Gives the text of timing.json. */
    private static String run(Path folder, long records, long capMs) throws Exception {
        SOURCE_COUNTERS.clear();
        JobClient job = submit(folder).getJobClient().orElseThrow();
        CompletableFuture<?> end = job.getJobExecutionResult();

        await(end, () -> job.getJobStatus().join() == JobStatus.RUNNING);
        long runningMs = System.currentTimeMillis();
        Duration startUp = cpuTime();
        long elapsedMs = 0;
        long silentMs = 0;
        boolean isStopping = false;

        for (; !end.isDone() && elapsedMs < capMs; Thread.sleep(POLL_MS)) {
            if (records > 0 && !isStopping && emitted() >= records) {
                String target = folder.resolve("savepoint").toUri().toString();
                job.stopWithSavepoint(false, target, SavepointFormatType.NATIVE);
                isStopping = true;
            }
            elapsedMs = System.currentTimeMillis() - runningMs;
            silentMs = emitted() == 0 ? elapsedMs : silentMs;
        }
        boolean isCapped = !end.isDone();
        String timing =
                ("{\"running_ms\": %d, \"cpu_ms\": %d, \"is_capped\": %b, \"elapsed_ms\": %d,"
                                + " \"silent_ms\": %d, \"emitted\": %d}")
                        .formatted(
                                runningMs,
                                cpuTime().minus(startUp).toMillis(),
                                isCapped,
                                elapsedMs,
                                silentMs,
                                emitted());
        if (isCapped) {
            job.cancel();
        } else {
            end.get();
        }
        return timing;
    }

    private static void serve() throws Exception {
        for (Scanner jobs = new Scanner(System.in); jobs.hasNextLine(); ) {
            String[] words = jobs.nextLine().split(" ", 3);
            System.out.println(
                    run(Path.of(words[2]), Long.parseLong(words[0]), Long.parseLong(words[1])));
        }
    }

    public static void main(String[] arguments) {
        int status = 0;
        try {
            if (arguments.length == 0) {
                serve();
            } else {
                Path folder = Path.of(arguments[0]);
                long records = arguments.length > 1 ? Long.parseLong(arguments[1]) : 0;
                Files.writeString(
                        folder.resolve("timing.json"), run(folder, records, Long.MAX_VALUE));
            }
        } catch (Exception failure) {
            failure.printStackTrace();
            status = 1;
        }
        System.exit(status); // The cluster's threads would keep the process alive.
    }
}
