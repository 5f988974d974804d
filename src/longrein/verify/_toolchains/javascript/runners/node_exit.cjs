// Loaded into the process of each test file. Node takes an exit with 0 for a pass, however early it comes.
const { appendFileSync, realpathSync } = require("node:fs");
const { fileURLToPath } = require("node:url");

const { LONGREIN_NODE_REPORT: report, LONGREIN_NODE_OPTIONS: options } = process.env;

// The places that called process.exit, innermost first.
function callers() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_, frames) => frames, stackTraceLimit: 50 });
  const files = new Error().stack.map((frame) => frame.getFileName() ?? "");
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return files.map((file) => (file.startsWith("file:") ? fileURLToPath(file) : file));
}

if (options !== undefined && process.env.NODE_TEST_CONTEXT && process.argv[1]) {
  // The programs that a test starts may exit as they like.
  process.env.NODE_OPTIONS = options;
  delete process.env.LONGREIN_NODE_OPTIONS;
  const exited = realpathSync(process.argv[1]);
  const exit = process.exit;
  process.exit = function (...code) {
    const [by, ...outer] = callers().filter((file) => file && file !== __filename);
    if (!Number(code[0] ?? process.exitCode ?? 0) && !by?.startsWith("node:internal/test_runner/")) {
      const loading = outer.some((file) => file.startsWith("node:internal/modules/"));
      appendFileSync(report, JSON.stringify({ exited, by: by ?? "", loading }) + "\n");
    }
    return exit.apply(this, code);
  };
}
