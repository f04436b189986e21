import { isFirst, notify, refuse, replaceInPlace, tell, unchecked } from "./transport.js";

const message = (content) => ({ customType: "interlinked", content, display: false });

export default function interlinked(pi) {
  let wasSentBack = false;

  function on(name, otherwise, act = () => undefined) {
    pi.on(name, async (event, ctx) => {
      if (!isFirst(name, event)) return undefined;
      const { toolName, toolCallId, input, content, command, cwd, outcome } = event;
      const payload = {
        event: { toolName, toolCallId, input, content, command, cwd, outcome },
        ctx: { cwd: ctx.cwd, hasUI: ctx.hasUI, sessionId: ctx.sessionManager.getSessionId() },
        wasSentBack,
        takesResult: true,
      };
      const answer = await tell("pi", name, ctx.cwd, payload, otherwise);
      if (answer.notice && ctx.hasUI) ctx.ui.notify(answer.notice, "warning");
      else if (answer.notice) console.error(answer.notice);
      if (answer.ask && !(await ctx.ui.confirm("Interlinked", answer.ask))) {
        answer.deny = `${answer.ask}\nThe person was asked, and said no.`;
      }
      return act(answer, event);
    });
  }

  const silence = () => ({});
  on("session_start", silence);
  on("session_shutdown", silence);
  on("before_agent_start", silence, ({ context }) => {
    wasSentBack = false;
    return context ? { message: message(context) } : undefined;
  });
  on("tool_call", refuse, ({ deny, input }, event) => {
    if (input) replaceInPlace(event.input, input);
    return deny ? { block: true, reason: deny } : undefined;
  });
  on("user_bash", notify, ({ deny }) =>
    deny ? { result: { output: deny, exitCode: 1, cancelled: false, truncated: false } } : undefined,
  );
  on("tool_result", unchecked, ({ context, result }, event) =>
    context ? { content: [...(result ?? event.content), { type: "text", text: context }] } : undefined,
  );
  on("agent_before_settle", notify, ({ sendBack }, event) => {
    if (!sendBack) return undefined;
    wasSentBack = true;
    return { entries: [...event.entries, { type: "custom_message", ...message(sendBack) }], continue: true };
  });
}
