// Parses the files that it is given, runs none, and prints a line of JSON for each that does not parse.
const { readFileSync } = require("node:fs");
const modules = require("node:module");
const { resolve } = require("node:path");
const vm = require("node:vm");

function attempt(parse) {
  try {
    parse();
  } catch (error) {
    return error;
  }
}

function inJavaScript(file, source) {
  const text = source.replace(/^\uFEFF?#!/, "//");
  const asScript = attempt(() => vm.compileFunction(text, [], { filename: "parsed" }));
  const asModule = asScript && attempt(() => new vm.SourceTextModule(text));
  if (!asModule) return undefined;
  // Only a script's error has a line, and that is of no use if it is about `import` or `export`.
  const isModule = /^\s*(?:import|export)\s/m.test(text);
  if (isModule) return { message: asModule.message };
  return { message: asScript.message, line: Number(/^parsed:(\d+)/.exec(asScript.stack)?.[1]) || undefined };
}

function inTypeScript(file, source) {
  let compiler;
  attempt(() => (compiler = modules.createRequire(resolve(file))("typescript")));
  if (compiler?.createSourceFile) {
    const parsed = compiler.createSourceFile(file, source, compiler.ScriptTarget.Latest);
    const [first] = parsed.parseDiagnostics;
    const message = first && compiler.flattenDiagnosticMessageText(first.messageText, " ");
    return first && { isSure: true, message, line: parsed.getLineAndCharacterOfPosition(first.start).line + 1 };
  }
  const error = attempt(() => modules.stripTypeScriptTypes(source));
  return error?.code === "ERR_INVALID_TYPESCRIPT_SYNTAX" ? { isSure: !file.endsWith("x"), message: error.message } : undefined;
}

for (const file of process.argv.slice(2)) {
  const found = (/\.[cm]?tsx?$/.test(file) ? inTypeScript : inJavaScript)(file, readFileSync(file, "utf8"));
  if (found) console.log(JSON.stringify({ file, ...found }));
}
