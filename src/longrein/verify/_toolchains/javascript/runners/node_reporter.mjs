// A node:test reporter that appends each result, as a JSON line, to the file that longrein names.
import { appendFileSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

const record = (fields) => appendFileSync(process.env.LONGREIN_NODE_REPORT, JSON.stringify(fields) + "\n");

// Node loads its reporters before it starts a process for each test file.
const watcher = fileURLToPath(new URL("node_exit.cjs", import.meta.url));
process.env.LONGREIN_NODE_OPTIONS = process.env.NODE_OPTIONS;
process.env.NODE_OPTIONS += ` --require=${JSON.stringify(watcher)}`;

export default async function* report(events) {
  const parents = new Map();
  const errorOutput = new Map();
  const waiting = new Map();
  const count = (file, step) => waiting.set(file, (waiting.get(file) ?? 0) + step);
  record({ started: true });
  for await (const { type, data } of events) {
    const file = data?.file && resolve(data.file.replace(/^file:\/\//, ""));
    const isFile = data?.nesting === 0 && resolve(data.name ?? "") === file && !(data.line > 1 || data.column > 1);
    if (type === "test:enqueue" && !isFile) {
      count(file, 1);
    } else if (type === "test:stderr") {
      errorOutput.set(file, ((errorOutput.get(file) ?? "") + data.message).slice(-4000));
    } else if (type === "test:start") {
      parents.set(file, [...(parents.get(file) ?? []).slice(0, data.nesting), data.name]);
    } else if (type === "test:pass" || type === "test:fail") {
      const error = data.details?.error;
      if (!isFile) count(file, -1);
      // Node counts a file without tests as one passing test, and repeats a failure for each parent.
      if (type === "test:pass" ? isFile || data.details?.type === "suite" : error?.failureType === "subtestsFailed") {
        continue;
      }
      const skipped = data.skip !== undefined || data.todo !== undefined;
      const message = isFile ? errorOutput.get(file) : error?.cause?.stack;
      record({
        test: isFile ? file : [...(parents.get(file) ?? []).slice(0, data.nesting), data.name].join(" > "),
        file,
        outcome: skipped ? "skipped" : type === "test:pass" ? "passed" : "failed",
        group: data.details?.type === "suite",
        message: String(message ?? error?.message ?? "").replace(/\n +at .*node:.*/g, "").slice(0, 8000),
      });
    }
  }
  record({ finished: true, whole: [...waiting.keys()].filter((file) => waiting.get(file) <= 0) });
}
