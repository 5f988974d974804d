import java.io.*;
import java.nio.file.*;
import java.util.*;
import org.apache.maven.cli.MavenCli;

/** Runs Maven again and again in one JVM, as its own integration tests do. A line of input names a call's folder. */
public class WarmMaven {
    public static void main(String[] none) throws IOException {
        var calls = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = calls.readLine()) != null; ) {
            Path call = Path.of(line);
            Files.writeString(call.resolve("status"), run(call) + "\n");
        }
        System.exit(0);
    }

    static int run(Path call) throws IOException {
        String[] words = Files.readString(call.resolve("request")).split("\0");
        var before = (Properties) System.getProperties().clone();
        System.setProperty("maven.multiModuleProjectDirectory", words[0]);
        System.setProperty("user.dir", words[0]);
        try (var output = new PrintStream(call.resolve("output").toFile())) {
            return new MavenCli().doMain(Arrays.copyOfRange(words, 1, words.length), words[0], output, output);
        } finally {
            System.setProperties(before); // Maven copies each -D there.
        }
    }
}
