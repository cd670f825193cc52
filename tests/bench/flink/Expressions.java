import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;

/** Prints what each expression on standard input gives, as tests/unit/support/expr_table.h does. */
abstract class Expressions {
    private static final DateTimeFormatter MOMENT =
            DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSS");

    record Column(String name, String type, List<Object> values) {}

    interface RowFunction {
        Object apply(int row) throws Throwable;
    }

    record Compiled(String type, RowFunction function) {}

    final List<Column> columns = new ArrayList<>();
    final String zone;

    Expressions(String[] arguments) throws Exception {
        zone = arguments[1];
        for (String line : Files.readAllLines(Path.of(arguments[0]))) {
            String[] cells = line.split("\\|", -1);
            List<Object> values = new ArrayList<>();
            for (int i = 2; i < cells.length; i++) {
                values.add(cells[i].equals("NULL") ? null : read(cells[1], cells[i]));
            }
            columns.add(new Column(cells[0], cells[1], values));
        }
    }

    abstract Compiled compile(String expression) throws Exception;

    private static Object read(String type, String text) {
        return switch (type.split("[( ]")[0]) {
            case "BOOLEAN" -> text.equals("1");
            case "TINYINT" -> Byte.valueOf(text);
            case "INT" -> Integer.valueOf(text);
            case "BIGINT" -> Long.valueOf(text);
            case "FLOAT" -> Float.valueOf(text);
            case "DOUBLE" -> Double.valueOf(text);
            case "DECIMAL" -> new BigDecimal(text);
            case "DATE" -> LocalDate.parse(text);
            case "TIMESTAMP" -> LocalDateTime.parse(text.replace(' ', 'T'));
            case "TIMESTAMP_LTZ" -> Instant.parse(text.replace(' ', 'T') + "Z");
            case "BYTES" -> text.getBytes(StandardCharsets.UTF_8);
            default -> text;
        };
    }

    private static String show(Object value) {
        if (value instanceof String text) {
            return "'" + text + "'";
        } else if (value instanceof BigDecimal number) {
            return number.toPlainString();
        } else if (value instanceof byte[] bytes) {
            return "x" + HexFormat.of().formatHex(bytes);
        } else if (value instanceof Instant instant) {
            return MOMENT.format(instant.atOffset(ZoneOffset.UTC));
        } else if (value instanceof LocalDateTime moment) {
            return MOMENT.format(moment);
        } else if (value instanceof LocalTime time) {
            return String.valueOf(time.toNanoOfDay() / 1_000_000);
        }
        return value == null ? "NULL" : value.toString();
    }

    private static Throwable cause(Throwable failure) {
        return failure.getCause() == null ? failure : cause(failure.getCause());
    }

    private String describe(String expression) {
        Compiled compiled;
        try {
            compiled = compile(expression);
        } catch (Throwable failure) {
            return "REFUSED: " + cause(failure).toString().lines().findFirst().orElseThrow();
        }
        List<String> shown = new ArrayList<>();
        for (int row = 0; row < columns.get(0).values().size(); row++) {
            try {
                shown.add(show(compiled.function().apply(row)));
            } catch (Throwable failure) {
                shown.add(cause(failure) instanceof NullPointerException ? "CRASH" : "ERROR");
            }
        }
        return compiled.type().replace(" NOT NULL", "") + ": " + String.join(" | ", shown);
    }

    void describeAll() {
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))
                .lines()
                .forEach(expression -> System.out.println(describe(expression)));
    }
}
