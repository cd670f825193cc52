import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.HexFormat;
import java.util.StringJoiner;

/** A row count and the sum of the rows' hashes, as workload.py has the server compute them. */
final class Checksum {
    private static final DateTimeFormatter DATETIME =
            DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSS");

    private final MessageDigest md5;
    private BigInteger sum = BigInteger.ZERO;
    private long count;

    Checksum() throws NoSuchAlgorithmException {
        md5 = MessageDigest.getInstance("MD5");
    }

    private String asMysqlPrints(Object value) {
        if (value instanceof LocalDateTime time) {
            // Finer digits would be wrong, so they must not vanish in the formatting.
            return time.getNano() % 1_000_000 == 0 ? DATETIME.format(time) : time.toString();
        }
        if (value instanceof BigDecimal number) {
            return number.toPlainString();
        }
        if (value instanceof ByteBuffer buffer) {
            md5.update(buffer.duplicate());
            return HexFormat.of().formatHex(md5.digest());
        }
        if (value instanceof byte[] bytes) {
            return asMysqlPrints(ByteBuffer.wrap(bytes));
        }
        return value == null ? "NULL" : value.toString();
    }

    void add(Object[] row) {
        StringJoiner text = new StringJoiner("|");
        for (Object value : row) {
            text.add(asMysqlPrints(value));
        }
        byte[] hash = md5.digest(text.toString().getBytes(StandardCharsets.UTF_8));
        sum = sum.add(new BigInteger(1, hash, 0, Long.BYTES));
        count++;
    }

    String toJson() {
        return "[" + count + ", " + sum + "]";
    }
}
