import java.io.PrintStream;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import javax.tools.ToolProvider;

/**
 * Compiles a few sources into a folder at the head of the class path, and runs test classes with the project's JUnit.
 * Its argument is the folder that holds the order. It uses reflection, since any version may be there.
 */
public class LongreinTrial {
    static final ClassLoader LOADER = ClassLoader.getSystemClassLoader();
    static PrintStream report;
    static Set<String> known;
    static boolean stopsEarly;

    public static void main(String[] arguments) throws Exception {
        Path order = Path.of(arguments[0]);
        List<String> javac = new ArrayList<>(Files.readAllLines(order.resolve("sources")));
        if (!javac.isEmpty()) {
            javac.addAll(0, List.of("-d", order.resolve("classes").toString(), "-cp", System.getProperty("java.class.path")));
            javac.addAll(0, List.of("-g", "-parameters", "-nowarn", "-implicit:none", "-encoding", "UTF-8"));
            if (ToolProvider.getSystemJavaCompiler().run(null, null, null, javac.toArray(new String[0])) != 0) System.exit(1);
        }
        report = new PrintStream(Files.newOutputStream(order.resolve("report")), true, "UTF-8");
        known = new HashSet<>(Files.readAllLines(order.resolve("known")));
        stopsEarly = Files.exists(order.resolve("stops-early"));
        Thread.currentThread().setContextClassLoader(LOADER);
        boolean hasPlatform = LOADER.getResource("org/junit/platform/launcher/Launcher.class") != null;
        for (String name : Files.readAllLines(order.resolve("tests"))) {
            if (hasPlatform) runOnThePlatform(name);
            else runWithJUnit4(name);
        }
        finish();
    }

    static void finish() {
        report.println("finished");
        Runtime.getRuntime().halt(0);
    }

    /** Build tools name a test in several ways. One that the build did not run, by a tag for instance, is left out. */
    static void record(String type, List<String> names, Object error, boolean mayBeRenamed) {
        String name = names.stream().map(own -> type + "." + own).filter(known::contains).findFirst().orElse(null);
        if (name == null && !(mayBeRenamed && error != null)) return;
        String line = (error == null ? "passed" : "failed") + "\0" + type + "\0" + (name == null ? type : name) + "\0" + error;
        report.println(line.replaceAll("[\r\n]", " "));
        if (error != null && stopsEarly) finish();
    }

    static void runOnThePlatform(String type) throws Exception {
        Object selector = call(load("engine.discovery.DiscoverySelectors"), "selectClass", type);
        Object builder = call(load("launcher.core.LauncherDiscoveryRequestBuilder"), "request");
        Object request = call(call(builder, "selectors", List.of(selector)), "build");
        InvocationHandler handler = (proxy, method, values) -> {
            if (method.getName().equals("executionFinished")) finished(type, values[0], values[1]);
            return method.getName().equals("hashCode") ? 0 : method.getName().equals("equals") ? (Object) false : null;
        };
        Class<?> listener = load("launcher.TestExecutionListener");
        Object listeners = Array.newInstance(listener, 1);
        Array.set(listeners, 0, Proxy.newProxyInstance(LOADER, new Class<?>[] {listener}, handler));
        Object launcher = call(load("launcher.core.LauncherFactory"), "create");
        load("launcher.Launcher")
            .getMethod("execute", load("launcher.LauncherDiscoveryRequest"), listeners.getClass())
            .invoke(launcher, request, listeners);
    }

    static void finished(String outermost, Object test, Object result) throws Exception {
        if (call(result, "getStatus").toString().equals("ABORTED")) return;
        Object source = ((Optional<?>) call(test, "getSource")).orElse(null);
        boolean isMethod = source != null && source.getClass().getSimpleName().equals("MethodSource");
        String type = isMethod ? (String) call(source, "getClassName") : outermost;
        String legacy = (String) call(test, "getLegacyReportingName");
        Object error = ((Optional<?>) call(result, "getThrowable")).orElse(null);
        boolean isTest = (Boolean) call(test, "isTest");
        List<String> names = List.of(legacy, legacy.replace("()", ""), (String) call(test, "getDisplayName"));
        // A set-up, a row that is named after its values, or a test of a nested class.
        boolean mayBeRenamed = !isTest || legacy.endsWith("]") || !type.equals(outermost);
        if (isTest || error != null) record(type, isTest ? names : List.of(), error, mayBeRenamed);
    }

    static void runWithJUnit4(String type) throws Exception {
        Object request = call(LOADER.loadClass("org.junit.runner.Request"), "aClass", LOADER.loadClass(type));
        Object result = call(LOADER.loadClass("org.junit.runner.JUnitCore").getConstructor().newInstance(), "run", request);
        Set<Object> failed = new HashSet<>();
        for (Object failure : (List<?>) call(result, "getFailures")) {
            failed.add(call(failure, "getDescription"));
            recordJUnit4(call(failure, "getDescription"), call(failure, "getException"));
        }
        List<Object> tests = new ArrayList<>(List.of(call(call(request, "getRunner"), "getDescription")));
        for (int at = 0; at < tests.size(); at++) {
            if (failed.contains(tests.get(at))) continue;
            tests.addAll((List<?>) call(tests.get(at), "getChildren"));
            recordJUnit4(tests.get(at), null);
        }
    }

    static void recordJUnit4(Object test, Object error) throws Exception {
        record((String) call(test, "getClassName"), List.of(String.valueOf(call(test, "getMethodName"))), error, true);
    }

    static Class<?> load(String name) throws Exception {
        return LOADER.loadClass("org.junit.platform." + name);
    }

    /** The method of that name which takes these values: a static one, if the target is a class. */
    static Object call(Object target, String name, Object... values) throws Exception {
        for (Method method : (target instanceof Class ? (Class<?>) target : target.getClass()).getMethods()) {
            boolean fits = method.getName().equals(name) && method.getParameterCount() == values.length;
            if (fits && (values.length == 0 || method.getParameterTypes()[0].isInstance(values[0]))) {
                method.setAccessible(true);
                return method.invoke(target, values);
            }
        }
        throw new NoSuchMethodException(name);
    }
}
