import { spawn } from "node:child_process";

// Runs longrein's hook with what Claude Code would send to it. It never fails.
function ask(event, fields, signal) {
  return new Promise((resolve) => {
    if (process.env.LONGREIN_LINEAGE !== undefined) return resolve({}); // Inside `longrein run`.
    const hook = spawn(COMMAND[0], COMMAND.slice(1), { stdio: ["pipe", "pipe", "ignore"], signal });
    const printed = [];
    const end = () => {
      try {
        resolve(JSON.parse(Buffer.concat(printed).toString()));
      } catch {
        resolve(event === "Stop" && !signal?.aborted ? ABSENT : {});
      }
    };
    hook.on("error", end).on("close", end);
    hook.stdout?.on("data", (data) => printed.push(data));
    hook.stdin?.on("error", () => {});
    hook.stdin?.end(JSON.stringify({ hook_event_name: event, tells_of_every_call: true, ...fields }));
  });
}
