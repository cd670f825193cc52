import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.*;
import org.apache.paimon.data.*;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.types.*;
import org.apache.paimon.utils.InternalRowUtils;

/** Turns a table's rows into a form that JSON carries without loss, and back. */
class PaimonRows {
    private final List<DataType> types;

    PaimonRows(Table table) {
        types = table.rowType().getFieldTypes();
    }

    /** In Iceberg's words, so that a test can expect the same of both lakes. */
    static String typeName(DataType type) {
        if (type instanceof DecimalType decimal)
            return "decimal(%d, %d)".formatted(decimal.getPrecision(), decimal.getScale());
        return switch (type.getTypeRoot()) {
            case TINYINT, SMALLINT, INTEGER -> "int";
            case BIGINT -> "long";
            case CHAR, VARCHAR -> "string";
            case BINARY, VARBINARY -> "binary";
            case TIMESTAMP_WITHOUT_TIME_ZONE -> "timestamp";
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> "timestamptz";
            default -> type.getTypeRoot().name().toLowerCase(Locale.ROOT);
        };
    }

    List<List<Object>> read(ReadBuilder builder) throws IOException {
        var rows = new ArrayList<List<Object>>();
        try (var reader = builder.newRead().createReader(builder.newScan().plan())) {
            reader.forEachRemaining(row -> rows.add(exact(row)));
        }
        return rows;
    }

    List<Object> exact(InternalRow row) {
        var values = new Object[types.size()];
        Arrays.setAll(values, i -> exact(InternalRowUtils.get(row, i, types.get(i))));
        return Arrays.asList(values);
    }

    private static Object exact(Object value) {
        if (value instanceof Float || value instanceof Double)
            return Double.toHexString(((Number) value).doubleValue());
        if (value instanceof Decimal decimal) return decimal.toBigDecimal().toPlainString();
        if (value instanceof BinaryString text) return text.toString();
        if (value instanceof byte[] bytes) return Base64.getEncoder().encodeToString(bytes);
        if (value instanceof Timestamp time) return time.toMicros();
        return value;
    }

    GenericRow parse(RowKind kind, JsonNode values) {
        var row = new GenericRow(kind, types.size());
        for (int i = 0; i < types.size(); i++)
            row.setField(i, values.get(i).isNull() ? null : parse(types.get(i), values.get(i).asText()));
        return row;
    }

    static Object parse(DataType type, String text) {
        if (type instanceof DecimalType decimal)
            return Decimal.fromBigDecimal(new BigDecimal(text), decimal.getPrecision(), decimal.getScale());
        return switch (type.getTypeRoot()) {
            case BOOLEAN -> Boolean.valueOf(text);
            case TINYINT -> Byte.valueOf(text);
            case SMALLINT -> Short.valueOf(text);
            case INTEGER, DATE -> Integer.valueOf(text);
            case BIGINT -> Long.valueOf(text);
            case FLOAT -> Float.valueOf(text);
            case DOUBLE -> Double.valueOf(text);
            case CHAR, VARCHAR -> BinaryString.fromString(text);
            case BINARY, VARBINARY -> Base64.getDecoder().decode(text);
            case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
                    Timestamp.fromMicros(Long.parseLong(text));
            default -> throw new IllegalArgumentException("cannot parse a " + type);
        };
    }
}
