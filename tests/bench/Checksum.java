import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.StringJoiner;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.hadoop.HadoopTables;

/**
 * Prints an Iceberg table's row count and the sum of its rows' hashes, as workload.py has the
 * server compute them. Usage: Checksum TABLE_FOLDER
 */
public final class Checksum {
    private static final DateTimeFormatter DATETIME =
            DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSS");

    private static String asMysqlPrints(Object value) {
        if (value instanceof LocalDateTime time) {
            // Finer digits would be wrong, so they must not vanish in the formatting.
            return time.getNano() % 1_000_000 == 0 ? DATETIME.format(time) : time.toString();
        }
        if (value instanceof BigDecimal number) {
            return number.toPlainString();
        }
        return value == null ? "NULL" : value.toString();
    }

    public static void main(String[] arguments) throws Exception {
        MessageDigest md5 = MessageDigest.getInstance("MD5");
        BigInteger sum = BigInteger.ZERO;
        long count = 0;

        var table = new HadoopTables(new Configuration()).load(arguments[0]);
        int columns = table.schema().columns().size();
        try (var rows = IcebergGenerics.read(table).build()) {
            for (Record row : rows) {
                StringJoiner text = new StringJoiner("|");
                for (int i = 0; i < columns; i++) {
                    text.add(asMysqlPrints(row.get(i)));
                }
                byte[] hash = md5.digest(text.toString().getBytes(StandardCharsets.UTF_8));
                sum = sum.add(new BigInteger(1, hash, 0, Long.BYTES));
                count++;
            }
        }
        System.out.println(count + " " + sum);
    }
}
