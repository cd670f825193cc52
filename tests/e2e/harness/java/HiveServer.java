import java.nio.file.*;
import java.sql.DriverManager;
import org.apache.hadoop.hive.metastore.HiveMetaStore;

/** Fills a new database and serves it as a Hive metastore. Takes PORT JDBC-URL SCHEMA-SCRIPT. */
public class HiveServer {
    public static void main(String[] arguments) throws Throwable {
        String script = Files.readString(Path.of(arguments[2])).replaceAll("(?m)--.*$", "");
        try (var connection = DriverManager.getConnection(arguments[1]);
                var statement = connection.createStatement()) {
            for (String sql : script.split(";")) if (!sql.isBlank()) statement.execute(sql);
        }
        HiveMetaStore.main(new String[] {"-p", arguments[0]});
    }
}
