import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;

/** Answers each line of JSON on the standard input with one on the standard output. */
class Requests {
    private static final ObjectMapper JSON = new ObjectMapper();

    interface Handler {
        Object answer(JsonNode request) throws Exception;
    }

    static void serve(Handler handler) throws IOException {
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        var output = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        System.setOut(System.err);
        for (String line; (line = input.readLine()) != null; ) {
            try {
                output.println(JSON.writeValueAsString(Map.of("result", handler.answer(JSON.readTree(line)))));
            } catch (Exception | LinkageError failure) {
                var trace = new StringWriter();
                failure.printStackTrace(new PrintWriter(trace));
                output.println(JSON.writeValueAsString(Map.of("error", trace.toString())));
            }
        }
    }

    static List<String> texts(JsonNode array) {
        return array.valueStream().map(JsonNode::asText).toList();
    }

    static Map<String, String> textMap(JsonNode object) {
        var map = new HashMap<String, String>();
        object.properties().forEach(entry -> map.put(entry.getKey(), entry.getValue().asText()));
        return map;
    }
}
