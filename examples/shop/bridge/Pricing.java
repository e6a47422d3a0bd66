import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Lets scripts call the application's own Java code. Run it with {@code java Pricing.java}. */
public class Pricing {
    static long total(long cents, long quantity) {
        if (quantity < 1) throw new IllegalArgumentException("nothing was ordered");
        return cents * quantity * (quantity >= 10 ? 90 : 100) / 100;
    }

    public static void main(String[] arguments) throws Exception {
        Bridge bridge = new Bridge();
        bridge.offer("total", args -> total((Long) args.get(0), (Long) args.get(1)));
        bridge.offer("forEachTier", args -> {
            List<Integer> tiers = List.of(1, 9, 10);
            for (int quantity : tiers) ((Bridge.Function) args.get(0)).call(List.of(quantity));
            return tiers.size();
        });
        bridge.serve();
    }
}

/** The program's side of the bridge protocol. It is the same for any application. */
class Bridge {
    interface Function {
        Object call(List<?> args) throws Exception;
    }

    private final Map<String, Function> functions = new LinkedHashMap<>();
    private final BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    private final PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    private Object currentCall;

    void offer(String name, Function function) {
        functions.put(name, function);
    }

    /** Answers calls until a callback's answer comes, which it returns, or the input ends. */
    Map<?, ?> serve() throws IOException {
        for (String line; (line = in.readLine()) != null; ) {
            Map<?, ?> message = (Map<?, ?>) Json.read(line);
            if (!message.containsKey("call")) return message;
            Object outerCall = currentCall;
            currentCall = message.get("id");
            try {
                Function function = functions.get(message.get("call"));
                if (function == null) throw new NoSuchMethodException("choose from " + functions.keySet());
                send("result", function.call(((List<?>) message.get("args")).stream().map(this::revive).toList()));
            } catch (Exception error) {
                send("error", error.toString());
            }
            currentCall = outerCall;
        }
        return Map.of("error", "muster has gone");
    }

    /** Turns the mark of a script's function into something to call. */
    private Object revive(Object value) {
        if (!(value instanceof Map<?, ?> map && map.containsKey("$callback"))) return value;
        return (Function) args -> {
            out.println(Json.write(Map.of("id", currentCall, "callback", map.get("$callback"), "args", args)));
            Map<?, ?> answer = serve();
            if (answer.containsKey("error")) throw new IllegalStateException(answer.get("error").toString());
            return answer.get("result");
        };
    }

    private void send(String field, Object value) {
        out.println("{\"id\":" + currentCall + ",\"" + field + "\":" + Json.write(value) + "}");
    }
}

/** Enough JSON for this example to need no library. An application would use its own, such as Jackson. */
class Json {
    private static final Pattern TOKEN = Pattern.compile("\"(?:[^\"\\\\]++|\\\\.)*+\"|[\\w.+-]+|[\\[\\]{}]");
    private static final Pattern ESCAPE = Pattern.compile("\\\\(?:u(\\w{4})|(.))");
    private static final Pattern UNSAFE = Pattern.compile("[\"\\\\\\x00-\\x1f]");
    private static final Object END = new Object();

    static Object read(String text) {
        return next(TOKEN.matcher(text));
    }

    private static Object next(Matcher tokens) {
        tokens.find();
        String token = tokens.group();
        switch (token.charAt(0)) {
            case '[':
                List<Object> list = new ArrayList<>();
                for (Object item; (item = next(tokens)) != END; ) list.add(item);
                return list;
            case '{':
                Map<Object, Object> map = new LinkedHashMap<>();
                for (Object key; (key = next(tokens)) != END; ) map.put(key, next(tokens));
                return map;
            case ']', '}':
                return END;
            case '"':
                return ESCAPE.matcher(token.substring(1, token.length() - 1)).replaceAll(escape -> {
                    int code = escape.group(1) != null
                            ? Integer.parseInt(escape.group(1), 16)
                            : "\b\f\n\r\t\"\\/".charAt("bfnrt\"\\/".indexOf(escape.group(2)));
                    return Matcher.quoteReplacement(Character.toString(code));
                });
            case 'n':
                return null;
            case 't', 'f':
                return Boolean.valueOf(token);
            default:
                return token.matches("-?\\d{1,18}") ? (Object) Long.valueOf(token) : (Object) Double.valueOf(token);
        }
    }

    static String write(Object value) {
        if (value == null || value instanceof Number || value instanceof Boolean) return String.valueOf(value);
        if (value instanceof List<?> list) {
            return list.stream().map(Json::write).collect(Collectors.joining(",", "[", "]"));
        }
        if (value instanceof Map<?, ?> map) {
            return map.entrySet().stream()
                    .map(entry -> write(entry.getKey().toString()) + ":" + write(entry.getValue()))
                    .collect(Collectors.joining(",", "{", "}"));
        }
        Matcher unsafe = UNSAFE.matcher(value.toString());
        return '"' + unsafe.replaceAll(found -> String.format("\\\\u%04x", (int) found.group().charAt(0))) + '"';
    }
}
