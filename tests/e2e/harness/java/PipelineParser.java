import java.util.*;
import org.apache.flink.cdc.cli.parser.YamlPipelineDefinitionParser;
import org.apache.flink.cdc.common.configuration.Configuration;
import org.apache.flink.cdc.common.event.TableId;
import org.apache.flink.cdc.common.schema.Selectors;

/** Reads a pipeline as flink-cdc.sh does, and tries its `tables` on the names that are given. */
class PipelineParser {
    public static void main(String[] arguments) throws Exception {
        Requests.serve(request -> {
            var job = new YamlPipelineDefinitionParser().parse(request.get("yaml").asText(), new Configuration());
            var source = job.getSource().getConfig().toMap();
            var tables = new Selectors.SelectorsBuilder().includeTables(source.get("tables")).build();
            var database = request.get("database").asText();
            return Map.of(
                    "source", source,
                    "sink", job.getSink().getConfig().toMap(),
                    "pipeline", job.getConfig().toMap(),
                    "selected", Requests.texts(request.get("names")).stream()
                            .filter(name -> tables.isMatch(TableId.tableId(database, name)))
                            .toList(),
                    "routes", job.getRoute().stream().map(it -> List.of(it.getSourceTable(), it.getSinkTable())).toList(),
                    "transforms", job.getTransforms().stream()
                            .map(it -> Arrays.asList(
                                    it.getSourceTable(), it.getProjection().orElse(null), it.getPrimaryKeys()))
                            .toList());
        });
    }
}
