// For each session at work: who answers it, and its last words. It is kept out here, since `opencode run`
// starts the plugin anew for a prompt that comes after its end.
const turns = new Map();

// OpenCode has no hook that holds a stop back, so the checks begin when a session falls idle.
export const Longrein = async ({ client, directory }) => {
  const parents = new Map();
  const checks = new Set();

  async function topOf(id) {
    if (!parents.has(id)) parents.set(id, (await client.session.get({ path: { id } })).data?.parentID);
    return parents.get(id) ? topOf(parents.get(id)) : id;
  }
  const tell = async (event, id, fields) => ask(event, { session_id: await topOf(id), cwd: directory, ...fields });
  const call = ({ tool, callID }, input) => ({ tool_name: tool, tool_input: input, tool_use_id: callID });

  async function check(id, turn) {
    for (;;) {
      const { reason, systemMessage } = await tell("Stop", id, { last_assistant_message: turn.text });
      if (systemMessage) await show(systemMessage);
      if (!reason || turns.get(id) !== turn) break;
      // As the same agent, or one that may only plan would go on as one that may edit.
      const body = { ...turn.speaker, parts: [{ type: "text", text: reason }] };
      turn.ownPrompt = reason;
      await client.session.prompt({ path: { id }, body });
      if (turns.get(id) !== turn) break;
    }
    if (turns.get(id) === turn) turns.delete(id);
  }

  async function show(message) {
    if (process.argv.includes("run")) return console.error(message);
    const variant = message.startsWith("longrein: ✓") ? "success" : "warning";
    await client.tui.showToast({ body: { message, variant, duration: 15000 } });
  }

  function waitedFor(work) {
    const pending = work.catch(() => {}).finally(() => checks.delete(pending));
    checks.add(pending);
  }

  return {
    "chat.message": async ({ sessionID: id, variant }, { message, parts }) => {
      const prompt = parts.map((part) => (part.type === "text" && !part.synthetic ? part.text : "")).join("");
      const open = turns.get(id);
      if ((await topOf(id)) !== id || prompt === open?.ownPrompt) return;
      // What the user adds while the agent works belongs to the same turn.
      const turn = open && !open.isChecked ? open : { key: message.id, text: "" };
      turn.speaker = { agent: message.agent, model: message.model, tools: message.tools, variant };
      turns.set(id, turn);
      const text = (await tell("UserPromptSubmit", id, { prompt, prompt_id: turn.key })).hookSpecificOutput
        ?.additionalContext;
      const part = { id: `prt_${message.id.slice(4)}`, sessionID: id, messageID: message.id };
      if (text) parts.push({ ...part, type: "text", text, synthetic: true });
    },
    "tool.execute.before": async (input, { args }) => void (await tell("PreToolUse", input.sessionID, call(input, args))),
    "tool.execute.after": async (input) => void (await tell("PostToolUse", input.sessionID, call(input, input.args))),
    "experimental.text.complete": async ({ sessionID }, { text }) => {
      if (turns.has(sessionID)) turns.get(sessionID).text = text;
    },
    event: async ({ event: { type, properties } }) => {
      const id = properties?.sessionID;
      const turn = turns.get(id);
      if (turn && type === "session.error" && properties.error?.name !== "ContextOverflowError") {
        turns.delete(id);
        waitedFor(tell("Interrupt", id));
      } else if (turn && type === "session.idle" && !turn.isChecked) {
        turn.isChecked = true;
        waitedFor(check(id, turn));
      }
    },
    dispose: () => Promise.all(checks), // Or `opencode run` would exit first.
  };
};
