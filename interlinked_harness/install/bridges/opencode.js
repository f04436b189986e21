import { isFirst, notify, refuse, replaceInPlace, tell, unchecked } from "./transport.js";

const MOST_SESSIONS = 1000;
const silence = () => ({});
const text = (content) => ({ type: "text", text: content });

/** What both release lines share. `parentOf` and `show` are each line's own. */
function link(directory, parentOf, show) {
  const leads = new Map();
  const sentBack = new Set();

  async function leadOf(sessionID) {
    if (!leads.has(sessionID)) {
      const parent = await parentOf(sessionID).catch(() => undefined);
      if (leads.size > MOST_SESSIONS) leads.clear();
      leads.set(sessionID, parent ? await leadOf(parent) : sessionID);
    }
    return leads.get(sessionID);
  }

  async function send(name, fields, otherwise) {
    const payload = { directory, leadID: await leadOf(fields.sessionID), ...fields };
    const answer = await tell("opencode", name, directory, payload, otherwise);
    if (answer.notice) show(answer.notice);
    return answer;
  }

  return {
    leadOf,
    prompt: (sessionID) => send("prompt", { sessionID }, silence),
    after: (call) => send("execute.after", { ...call, takesResult: true }, unchecked),
    async before(call) {
      const { deny, input } = await send("execute.before", call, refuse);
      if (deny) throw new Error(deny);
      return input;
    },
    async idle(sessionID, canContinue) {
      const wasSentBack = sentBack.delete(sessionID);
      const { sendBack } = await send("idle", { sessionID, wasSentBack, canContinue }, notify);
      if (sendBack) sentBack.add(sessionID);
      return sendBack;
    },
  };
}

async function server({ directory, client }) {
  const cutOff = new Set();
  const harness = link(
    directory,
    async (id) => (await client.session.get({ path: { id } })).data?.parentID,
    (message) => client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {}),
  );
  return {
    async "chat.message"(message, output) {
      cutOff.delete(message.sessionID);
      if (isFirst("prompt", output)) await harness.prompt(message.sessionID);
    },
    async "tool.execute.before"({ tool, sessionID, callID }, output) {
      if (!isFirst("before", output)) return;
      const input = await harness.before({ tool, sessionID, id: callID, input: output.args });
      if (input) replaceInPlace(output.args, input);
    },
    async "tool.execute.after"({ tool, sessionID, callID, args }, output) {
      if (!output || !isFirst("after", output)) return;
      const result = output.output ?? output.content;
      const { context, result: masked } = await harness.after({ tool, sessionID, id: callID, input: args, result });
      if (masked) output[result === output.output ? "output" : "content"] = masked;
      if (context && Array.isArray(output.content)) output.content.push(text(context));
      else if (context) output.output = `${output.output ?? ""}\n\n${context}`;
    },
    async event({ event }) {
      const id = event.properties?.sessionID;
      if (event.type === "session.error") cutOff.add(id); // an interrupt, too, which must stay one
      if (event.type !== "session.idle" || !isFirst("idle", event.properties)) return;
      // By now a subagent's result is with its lead.
      const sendBack = await harness.idle(id, !cutOff.has(id) && (await harness.leadOf(id)) === id);
      if (sendBack) await client.session.promptAsync({ path: { id }, body: { parts: [text(sendBack)] } });
    },
  };
}

async function setup(ctx) {
  if (!ctx.tool?.hook) return; // OpenCode 1 calls this as well
  const parentOf = async (sessionID) => (await ctx.session.get({ sessionID })).parentID;
  const harness = link(ctx.location.directory, parentOf, console.error);
  const call = ({ tool, sessionID, id, input }) => ({ tool, sessionID, id, input });
  await ctx.tool.hook("execute.before", async (event) => {
    if (isFirst("before", event)) event.input = (await harness.before(call(event))) ?? event.input;
  });
  await ctx.tool.hook("execute.after", async (event) => {
    if (!isFirst("after", event)) return;
    const { result, error } = event;
    const answer = await harness.after({ ...call(event), result: result?.content, error: error?.message });
    const { context } = answer;
    if (context && error) error.message = `${answer.result ?? error.message}\n\n${context}`;
    else if (context) {
      const shown = answer.result ?? result.content;
      const content = typeof shown === "string" ? [text(shown)] : (shown ?? []);
      event.result = { ...result, content: [...content, text(context)] };
    }
  });
  await ctx.session.hook("prompt", async (event) => {
    if (isFirst("prompt", event)) await harness.prompt(event.sessionID);
  });
  await ctx.session.hook("experimental.idle", async (event) => {
    const sendBack = isFirst("idle", event) && (await harness.idle(event.sessionID, true));
    if (sendBack) await ctx.session.synthetic({ sessionID: event.sessionID, text: sendBack });
  });
}

export default { id: "interlinked", server, setup };
