// A Pi extension that puts every tool call to longrein, and registers the session's MCP servers.
export default function gate(pi) {
  const servers = JSON.parse(process.env.LONGREIN_MCP_SERVERS ?? "{}");
  delete process.env.LONGREIN_MCP_SERVERS;
  for (const [name, server] of Object.entries(servers)) {
    pi.registerMcpServer(name, { ...server, exposure: "direct" });
  }

  pi.on("tool_call", async ({ toolName, toolCallId, input }, context) => {
    const answer = await context.ui.input("longrein-gate", JSON.stringify({ toolName, toolCallId, input }), {
      signal: context.signal,
    });
    const { refusal, command } = answer ? JSON.parse(answer) : { refusal: "Cancelled." };
    if (command) input.command = command; // One that longrein runs, confined.
    return refusal ? { block: true, reason: refusal } : undefined;
  });

  // Last, so that its presence proves that the gate is in place.
  pi.registerCommand("longrein-gate", { description: "Marks longrein's gate", handler: async () => {} });
}
