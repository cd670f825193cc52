import java.util.ArrayList;
import java.util.List;
import org.apache.flink.cdc.common.converter.JavaClassConverter;
import org.apache.flink.cdc.common.source.SupportedMetadataColumn;
import org.apache.flink.cdc.common.types.DataType;
import org.apache.flink.cdc.common.types.DataTypes;
import org.apache.flink.cdc.runtime.operators.transform.ProjectionColumn;
import org.apache.flink.cdc.runtime.parser.JaninoCompiler;
import org.apache.flink.cdc.runtime.parser.TransformParser;
import org.codehaus.janino.ExpressionEvaluator;

/** Runs expressions through Flink CDC's transform compiler. Usage: TransformExpressions TABLE ZONE. */
public final class TransformExpressions extends Expressions {
    private TransformExpressions(String[] arguments) throws Exception {
        super(arguments);
    }

    private static DataType typeOf(Column column) {
        String[] words = column.type().split("[(), ]+");
        return switch (words[0]) {
            case "BOOLEAN" -> DataTypes.BOOLEAN();
            case "TINYINT" -> DataTypes.TINYINT();
            case "INT" -> DataTypes.INT();
            case "BIGINT" -> DataTypes.BIGINT();
            case "FLOAT" -> DataTypes.FLOAT();
            case "DOUBLE" -> DataTypes.DOUBLE();
            case "DECIMAL" ->
                    DataTypes.DECIMAL(Integer.parseInt(words[1]), Integer.parseInt(words[2]));
            case "DATE" -> DataTypes.DATE();
            case "TIMESTAMP" -> DataTypes.TIMESTAMP(Integer.parseInt(words[1]));
            case "TIMESTAMP_LTZ" -> DataTypes.TIMESTAMP_LTZ(Integer.parseInt(words[1]));
            case "BYTES" -> DataTypes.BYTES();
            default -> DataTypes.STRING();
        };
    }

    @Override
    Compiled compile(String expression) {
        var schema =
                columns.stream()
                        .map(
                                column ->
                                        org.apache.flink.cdc.common.schema.Column.physicalColumn(
                                                column.name(), typeOf(column)))
                        .<org.apache.flink.cdc.common.schema.Column>map(column -> column)
                        .toList();
        ProjectionColumn projected =
                TransformParser.generateProjectionColumns(
                                expression + " AS computed",
                                schema,
                                List.of(),
                                new SupportedMetadataColumn[0])
                        .get(0);
        List<Column> read =
                columns.stream()
                        .filter(column -> projected.getColumnNameMap().containsKey(column.name()))
                        .toList();
        List<String> names =
                new ArrayList<>(
                        List.of(JaninoCompiler.DEFAULT_TIME_ZONE, JaninoCompiler.DEFAULT_EPOCH_TIME));
        List<Class<?>> classes = new ArrayList<>(List.of(String.class, Long.class));
        for (Column column : read) {
            names.add(projected.getColumnNameMap().get(column.name()));
            classes.add(JavaClassConverter.toJavaClass(typeOf(column)));
        }
        ExpressionEvaluator code =
                JaninoCompiler.compileExpression(
                        JaninoCompiler.loadSystemFunction(projected.getScriptExpression()),
                        names,
                        classes,
                        JavaClassConverter.toJavaClass(projected.getDataType()));
        return new Compiled(
                projected.getDataType().toString(),
                row -> {
                    List<Object> values = new ArrayList<>(List.of(zone, System.currentTimeMillis()));
                    read.forEach(column -> values.add(column.values().get(row)));
                    return code.evaluate(values.toArray());
                });
    }

    public static void main(String[] arguments) throws Exception {
        new TransformExpressions(arguments).describeAll();
    }
}
