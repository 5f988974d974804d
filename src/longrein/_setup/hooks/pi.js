export default function longrein(pi) {
  let isOpen = false;
  const tell = (event, context, fields, signal) =>
    ask(event, { session_id: context.sessionManager.getSessionId(), cwd: context.cwd, ...fields }, signal);
  const call = (event) => ({ tool_name: event.toolName, tool_input: event.input, tool_use_id: event.toolCallId });
  let lastMessage = "";

  pi.on("session_start", (_, context) => void tell("SessionStart", context));

  pi.on("before_agent_start", async ({ prompt }, context) => {
    isOpen = true;
    const content = (await tell("UserPromptSubmit", context, { prompt })).hookSpecificOutput?.additionalContext;
    return content ? { message: { customType: "longrein", content, display: false } } : undefined;
  });

  pi.on("tool_call", async (event, context) => {
    isOpen = true;
    await tell("PreToolUse", context, call(event));
  });
  pi.on("tool_result", async (event, context) => void (await tell("PostToolUse", context, call(event))));

  pi.on("message_end", ({ message }) => {
    if (message.role === "assistant") lastMessage = message.content.map((part) => part.text ?? "").join("");
  });

  pi.on("agent_before_settle", async (event, context) => {
    if (event.outcome !== "completed" || event.continue) return undefined;
    // Pi gives this handler no signal of its own, so Escape is watched for here.
    const checks = new AbortController();
    const unwatch = context.ui.onTerminalInput?.((keys) => void (/^\x1b(\[27(;1)?u)?$/.test(keys) && checks.abort()));
    const answer = await tell("Stop", context, { last_assistant_message: lastMessage }, checks.signal);
    unwatch?.();
    if (answer.reason) {
      const entry = { type: "custom_message", customType: "longrein", content: answer.reason, display: true };
      return { entries: [...event.entries, entry], continue: true };
    }
    isOpen = checks.signal.aborted;
    if (answer.systemMessage && context.hasUI) context.ui.notify(answer.systemMessage, "info");
    else if (answer.systemMessage) console.error(answer.systemMessage);
    return undefined;
  });

  pi.on("agent_settled", async (_, context) => {
    if (isOpen) await tell("Interrupt", context);
    isOpen = false;
  });
}
