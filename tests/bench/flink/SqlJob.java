import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Properties;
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
            String operator = group.getAllVariables().getOrDefault("<operator_name>", "");
            if (name.equals("numRecordsOut") && operator.startsWith("Source:")) {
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

    private static void run(String[] arguments) throws Exception {
        Path folder = Path.of(arguments[0]);
        JobClient job = submit(folder).getJobClient().orElseThrow();
        CompletableFuture<?> end = job.getJobExecutionResult();

        await(end, () -> job.getJobStatus().join() == JobStatus.RUNNING);
        long runningMs = System.currentTimeMillis();
        Duration startUp = cpuTime();

        if (arguments.length > 1) {
            long records = Long.parseLong(arguments[1]);
            await(end, () -> emitted() >= records);
            String target = folder.resolve("savepoint").toUri().toString();
            job.stopWithSavepoint(false, target, SavepointFormatType.NATIVE);
        }
        end.get();
        Files.writeString(
                folder.resolve("timing.json"),
                "{\"running_ms\": %d, \"cpu_ms\": %d}%n"
                        .formatted(runningMs, cpuTime().minus(startUp).toMillis()));
    }

    public static void main(String[] arguments) {
        int status = 0;
        try {
            run(arguments);
        } catch (Exception failure) {
            failure.printStackTrace();
            status = 1;
        }
        System.exit(status); // The cluster's threads would keep the process alive.
    }
}
