import java.util.*;
import org.apache.flink.cdc.common.event.TableId;
import org.apache.flink.cdc.common.route.TableIdRouter;
import org.apache.flink.cdc.common.schema.Selectors;
import org.apache.flink.cdc.connectors.mysql.table.MySqlTableSourceFactory;

/** What Flink CDC's own classes make of table patterns and of the SQL connector's keys. */
class FlinkVerdicts {
    /** Takes a list of names and then patterns. Prints the keys, and two lines for each pattern. */
    public static void main(String[] arguments) {
        var names = List.of(arguments[0].split(" "));
        var keys = new TreeSet<String>();
        new MySqlTableSourceFactory().optionalOptions().forEach(option -> keys.add(option.key()));
        System.out.println(String.join(" ", keys));
        for (String pattern : List.of(arguments).subList(1, arguments.length)) {
            print(names, name -> new Selectors.SelectorsBuilder()
                    .includeTables(pattern).build().isMatch(TableId.parse(name)));
            print(names, name -> name.matches(TableIdRouter.convertTableListToRegExpPattern(pattern)));
        }
    }

    private static void print(List<String> names, java.util.function.Predicate<String> matches) {
        try {
            System.out.println(String.join(" ", names.stream().filter(matches).toList()));
        } catch (IllegalArgumentException refusal) {
            System.out.println("refused");
        }
    }
}
