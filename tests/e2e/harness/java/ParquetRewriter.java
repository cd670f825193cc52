import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.parquet.column.ParquetProperties.WriterVersion;
import org.apache.parquet.example.data.simple.convert.GroupRecordConverter;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.parquet.hadoop.example.ExampleParquetWriter;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.parquet.io.ColumnIOFactory;
import org.apache.parquet.io.LocalInputFile;
import org.apache.parquet.io.LocalOutputFile;

/** Copies Parquet files row by row with parquet-java, one JSON request a line. */
public class ParquetRewriter {
    public static void main(String[] arguments) throws IOException {
        Requests.serve(ParquetRewriter::rewrite);
    }

    /** Gives the number of rows. */
    private static long rewrite(JsonNode request) throws IOException {
        try (var reader = ParquetFileReader.open(new LocalInputFile(Path.of(request.get("source").asText())))) {
            var schema = reader.getFileMetaData().getSchema();
            var columns = new ColumnIOFactory().getColumnIO(schema);
            try (var writer = ExampleParquetWriter.builder(new LocalOutputFile(Path.of(request.get("target").asText())))
                    .withType(schema)
                    .withWriteMode(ParquetFileWriter.Mode.OVERWRITE)
                    .withWriterVersion(WriterVersion.fromString(request.path("version").asText("v1")))
                    .withCompressionCodec(CompressionCodecName.valueOf(request.path("codec").asText("UNCOMPRESSED")))
                    .build()) {
                for (var pages = reader.readNextRowGroup(); pages != null; pages = reader.readNextRowGroup()) {
                    var rows = columns.getRecordReader(pages, new GroupRecordConverter(schema));
                    for (long left = pages.getRowCount(); left > 0; left--) {
                        writer.write(rows.read());
                    }
                }
            }
            return reader.getRecordCount();
        }
    }
}
