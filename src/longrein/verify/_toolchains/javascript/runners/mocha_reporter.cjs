// A mocha reporter that writes what its `json` one does, to the file that longrein names.
// That one takes no file before mocha 9.1, and cannot run beside the reporter that a script names.
const { realpathSync, writeFileSync } = require("fs");
const { createRequire } = require("module");

const { LONGREIN_NODE_REPORT: file, LONGREIN_MOCHA_REPORTER: theirs } = process.env;

function startTheirs(runner, options) {
  const exported = createRequire(realpathSync(process.argv[1]))("mocha");
  const Mocha = exported.Mocha || exported;
  return new (new Mocha({ reporter: theirs })._reporter)(runner, options);
}

module.exports = function Reporter(runner, options) {
  const report = { stats: {}, passes: [], failures: [], pending: [] };
  const fileOf = (test) => test && (test.file || fileOf(test.parent));
  const into = (list) => (test, error) =>
    list.push({
      fullTitle: test.fullTitle(),
      file: fileOf(test),
      err: error ? { stack: String(error.stack || error.message || error) } : {},
    });
  runner.on("pass", into(report.passes));
  runner.on("fail", into(report.failures));
  runner.on("pending", into(report.pending));
  runner.once("end", () => writeFileSync(file, JSON.stringify(report)));
  const other = theirs && startTheirs(runner, options);
  if (other && other.done) this.done = other.done.bind(other);
};
