import com.fasterxml.jackson.databind.JsonNode;
import java.util.*;
import org.apache.flink.configuration.*;
import org.apache.flink.runtime.minicluster.*;
import org.apache.flink.table.api.*;

/** A session cluster with one TaskManager, and a client that submits SQL to its REST port. */
class FlinkCluster {
    private static final int SLOTS = 32;
    private static int restPort;

    private static Object start(Map<String, String> settings) throws Exception {
        var cluster = new MiniCluster(new MiniClusterConfiguration.Builder()
                .setConfiguration(Configuration.fromMap(settings))
                .setNumSlotsPerTaskManager(SLOTS)
                .build());
        cluster.start();
        restPort = cluster.getRestAddress().get().getPort();
        return restPort;
    }

    /** A step is a statement, or the key and value of a SET. Returns the ids of the jobs. */
    private static Object submit(JsonNode steps) {
        var client = new Configuration()
                .set(DeploymentOptions.TARGET, "remote")
                .set(RestOptions.ADDRESS, "127.0.0.1")
                .set(RestOptions.PORT, restPort);
        var tables = TableEnvironment.create(client);
        var jobs = new ArrayList<String>();
        for (JsonNode step : steps) {
            if (step.isArray()) {
                tables.getConfig().set(step.get(0).asText(), step.get(1).asText());
            } else {
                tables.executeSql(step.asText()).getJobClient().ifPresent(job -> jobs.add(job.getJobID().toString()));
            }
        }
        return jobs;
    }

    public static void main(String[] arguments) throws Exception {
        Requests.serve(request -> request.has("start")
                ? start(Requests.textMap(request.get("start")))
                : submit(request.get("submit")));
        System.exit(0);
    }
}
