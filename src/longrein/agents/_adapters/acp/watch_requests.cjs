// Preloaded into an agent that retries failed model requests in silence: it names each on stderr.
const { subscribe } = require("node:diagnostics_channel");
const { writeSync } = require("node:fs");

const MODEL_REQUEST = /\/(completions|responses|messages)(\?|$)|generateContent/i;

subscribe("undici:request:headers", ({ request, response }) => {
  if (response.statusCode >= 400 && MODEL_REQUEST.test(request.path)) {
    writeSync(2, `longrein: HTTP ${response.statusCode}\n`);
  }
});

// The launcher has passed us on to the agent proper; the agent's own commands must not inherit us.
if (process.argv[1]?.endsWith("cli.js")) {
  process.env.NODE_OPTIONS = process.env.NODE_OPTIONS.replace(/ ?--require "[^"]*watch_requests\.cjs"/, "");
}
