import java.lang.invoke.MethodHandle;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.table.functions.SpecializedFunction;
import org.apache.flink.table.functions.UserDefinedFunction;
import org.apache.flink.table.types.DataType;

/**
 * Runs expressions through Flink SQL's planner and generated code. It starts no job, which a
 * failing row would end. Usage: SqlExpressions TABLE ZONE.
 */
public final class SqlExpressions extends Expressions {
    private static SpecializedFunction.SpecializedContext planner;

    /** The planner hands its expression compiler only to a function that it is planning. */
    public static final class Borrower extends ScalarFunction implements SpecializedFunction {
        public Integer eval(Integer value) {
            return value;
        }

        @Override
        public UserDefinedFunction specialize(SpecializedContext context) {
            planner = context;
            return this;
        }
    }

    private final TableEnvironment tables =
            TableEnvironment.create(EnvironmentSettings.inStreamingMode());
    private final DataTypes.Field[] fields;

    private SqlExpressions(String[] arguments) throws Exception {
        super(arguments);
        tables.getConfig().set("table.local-time-zone", zone);
        tables.executeSql(
                columns.stream()
                        .map(column -> column.name() + " " + column.type())
                        .collect(
                                Collectors.joining(
                                        ", ", "CREATE TABLE t (", ") WITH ('connector'='datagen')")));
        tables.createTemporaryFunction("borrow", Borrower.class);
        tables.explainSql("SELECT borrow(i) FROM t");
        fields =
                tables.from("t").getResolvedSchema().getColumns().stream()
                        .map(column -> DataTypes.FIELD(column.getName(), column.getDataType()))
                        .toArray(DataTypes.Field[]::new);
    }

    @Override
    Compiled compile(String expression) {
        ResolvedSchema result =
                tables.sqlQuery("SELECT " + expression + " FROM t").getResolvedSchema();
        DataType type = result.getColumnDataTypes().get(0).nullable();
        MethodHandle code =
                planner.createEvaluator(expression, type, fields)
                        .open(new FunctionContext(null, getClass().getClassLoader(), null));
        return new Compiled(type.toString(), row -> code.invokeWithArguments(valuesAt(row)));
    }

    private List<Object> valuesAt(int row) {
        return columns.stream().map(column -> column.values().get(row)).toList();
    }

    public static void main(String[] arguments) throws Exception {
        new SqlExpressions(arguments).describeAll();
    }
}
