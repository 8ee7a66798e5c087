// Carries the requests that a hook left for the reviewer to a model, and the replies back.
// Python decides what is asked and what a reply means: see scripts/oncetold/app/hooks/reviewing.py.

async function outbox($) {
  const home = (await $.env.get("USERPROFILE")) || (await $.env.get("HOME"));
  const config = (await $.env.get("CLAUDE_CONFIG_DIR")) || `${home}/.claude`;
  return `${config}/oncetold/reviewer/${await $.session.id()}`;
}

// Resolves to the reason to stop the agent, if there is one.
async function review($, name) {
  const path = `${await outbox($)}/${name}.json`;
  if (!(await $.fs.exists(path))) return undefined;
  const { python, env, requests } = JSON.parse(await $.fs.read(path));
  const ask = (request) => $.model.complete(request).catch(() => ({ reason: "refused" }));
  const replies = await Promise.all(requests.map(ask));
  const command = [python, "-S", "-I", `${$.plugin.root}/scripts/run.py`, "reviewer-replies", path];
  const { stdout } = await $.process.run(command, { env, stdin: JSON.stringify(replies) });
  const { decision, reason, notice } = JSON.parse(stdout);
  if (notice) $.ui.log(notice);
  return decision ? { decision, reason } : undefined;
}

export function register(on) {
  on("turn.start", async ($, event, next) => {
    await $.env.set("ONCETOLD_REVIEWER", await outbox($)); // tells the hooks that their requests will be carried
    return next(event);
  });

  on("tool.check", async ($, event, next) => {
    const verdict = await next(event);
    if (verdict.decision === "deny" || !event.tool_use_id) return verdict;
    return (await review($, event.tool_use_id)) ?? verdict;
  });

  on("turn.complete", async ($, event, next) => {
    const result = await next(event);
    const finding = event.agentId || event.isAborted ? undefined : await review($, "stop");
    if (finding) void $.prompt.submit({ text: finding.reason });
    return result;
  });
}
