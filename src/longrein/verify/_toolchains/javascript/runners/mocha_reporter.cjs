// A mocha reporter that writes what its `json` one does, beside the file that longrein names.
// That file gets a line for each failure as it happens.
// Mocha's own takes no file before mocha 9.1, and cannot run beside the reporter that a script names.
const { appendFileSync, realpathSync, writeFileSync } = require("fs");
const { createRequire } = require("module");

const { LONGREIN_NODE_REPORT: file, LONGREIN_MOCHA_REPORTER: theirs, LONGREIN_MOCHA_FILES: chosen } = process.env;

function startTheirs(runner, options) {
  const exported = createRequire(realpathSync(process.argv[1]))("mocha");
  const Mocha = exported.Mocha || exported;
  return new (new Mocha({ reporter: theirs })._reporter)(runner, options);
}

function describe(error) {
  const { inspect } = require("util");
  const [head, ...frames] = String(error.stack || error.message || error).split(/\n(?= +at )/);
  const differs = error.showDiff !== false && error.expected !== undefined && error.code !== "ERR_ASSERTION";
  const show = (value) => inspect(value, { depth: 6, breakLength: 200 });
  const values = differs ? [`expected: ${show(error.expected)}`, `got: ${show(error.actual)}`] : [];
  return [head, ...values, ...frames].join("\n");
}

module.exports = function Reporter(runner, options) {
  const report = { stats: {}, passes: [], failures: [], pending: [] };
  const fileOf = (test) => test && (test.file || fileOf(test.parent));
  const into = (list) => (test, error) =>
    list.push({
      fullTitle: test.fullTitle(),
      file: fileOf(test),
      err: error ? { stack: describe(error) } : {},
    });
  runner.on("pass", into(report.passes));
  runner.on("fail", into(report.failures));
  runner.on("fail", (test) =>
    appendFileSync(file, JSON.stringify({ test: test.fullTitle(), file: fileOf(test), outcome: "failed" }) + "\n"),
  );
  runner.on("pending", into(report.pending));
  runner.once("end", () => writeFileSync(`${file}.json`, JSON.stringify(report)));
  // All files are loaded, since any may have hooks for the others.
  for (const kind of chosen ? ["suites", "tests"] : []) {
    runner.suite[kind] = runner.suite[kind].filter((each) => chosen.split("\n").includes(each.file));
  }
  const other = theirs && startTheirs(runner, options);
  if (other && other.done) this.done = other.done.bind(other);
};
