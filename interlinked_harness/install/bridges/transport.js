// Carries an agent's events to the Interlinked daemon, and its answers back. Nothing is decided here.
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, lstatSync, readFileSync, realpathSync, statSync } from "node:fs";
import { connect } from "node:net";
import { homedir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";

const SILENCE_MS = 2000; // a daemon that is still working says so more often than this
const DEADLINE_MS = 300_000;
const LONGEST_SOCKET_PATH = 103;
const LAUNCHER = join(homedir(), ".local/share/interlinked/hook");

// A project's copy and the user's may both be loaded. They are handed the same objects.
const SEEN = Symbol.for("interlinked.seen");
globalThis[SEEN] ??= new WeakMap();

/** False if another copy of this bridge has been given the event. */
export function isFirst(name, event) {
  const names = globalThis[SEEN].get(event) ?? new Set();
  globalThis[SEEN].set(event, names);
  return !names.has(name) && Boolean(names.add(name));
}

/** Resolves to the answer. If none can be had, to `otherwise(why)`. */
export async function tell(runner, event, folder, payload, otherwise) {
  try {
    const bytes = Buffer.from(JSON.stringify(payload));
    const reply = await viaSocket(runner, event, folder, bytes).catch(() => viaHook(runner, event, folder, bytes));
    return JSON.parse(reply.trim() || "{}");
  } catch (error) {
    return otherwise(`the harness cannot be reached (${error.message}). A person can run: interlinked doctor`);
  }
}

export const refuse = (why) => ({ deny: `[interlinked:harness-unreachable] This call is refused because ${why}` });
export const unchecked = (why) => ({ context: `[interlinked] NOT CHECKED: this call's edits: ${why}` });
export const notify = (why) => ({ notice: `[interlinked] NOT CHECKED: this turn's edits: ${why}` });

/** The agent keeps its own reference to a tool's input. */
export function replaceInPlace(input, replacement) {
  for (const key of Object.keys(input)) delete input[key];
  Object.assign(input, replacement);
}

/** The state folder, which is the first field of the hook's settings. */
function stateFolder() {
  const settings = `${LAUNCHER}.settings`;
  const folder = existsSync(settings) && readFileSync(settings, "utf8").split("\0")[0];
  return folder && existsSync(folder) ? folder : undefined;
}

/** A project's socket is behind a link in its state folder, or else in the project. */
function socketOf(root, state) {
  const name = createHash("sha256").update(root).digest("hex").slice(0, 16);
  const link = state && join(state, "projects", name, "harness.sock");
  const isLinked = link && existsSync(link);
  const whole = isLinked ? link : join(root, ".interlinked/harness.sock");
  const path = Buffer.byteLength(whole) > LONGEST_SOCKET_PATH ? relative(process.cwd(), whole) : whole;
  const status = isLinked ? statSync(path) : lstatSync(path);
  if (!status.isSocket() || status.uid !== process.geteuid() || Buffer.byteLength(path) > LONGEST_SOCKET_PATH) {
    throw new Error("no socket of ours");
  }
  return path;
}

function projectOf(folder, start = folder) {
  const git = join(folder, ".git");
  if (existsSync(git) && statSync(git).isFile()) {
    const main = /^gitdir: (.*)\/\.git\/worktrees\//.exec(readFileSync(git, "utf8"));
    return main ? resolve(folder, main[1]) : folder;
  }
  if (existsSync(git) || existsSync(join(folder, ".interlinked"))) return folder;
  return dirname(folder) === folder ? start : projectOf(dirname(folder), start);
}

function viaSocket(runner, event, folder, bytes) {
  return new Promise((succeed, fail) => {
    const state = stateFolder();
    const sender = state ? `bridge@${statSync(state, { bigint: true }).ino.toString(16)}` : "bridge";
    const chunks = [];
    const socket = connect(socketOf(projectOf(realpathSync(folder)), state));
    const giveUp = () => socket.destroy();
    const deadline = setTimeout(giveUp, DEADLINE_MS);
    let silence = setTimeout(giveUp, SILENCE_MS);
    socket.on("data", (chunk) => {
      chunks.push(chunk);
      clearTimeout(silence);
      silence = setTimeout(giveUp, SILENCE_MS);
    });
    socket.on("error", giveUp);
    socket.on("close", () => {
      clearTimeout(silence);
      clearTimeout(deadline);
      const reply = /^\.*0 (\d+) 0\n(.*)$/s.exec(Buffer.concat(chunks).toString());
      if (reply && Buffer.byteLength(reply[2]) === Number(reply[1])) succeed(reply[2]);
      else fail(new Error("no whole reply"));
    });
    socket.write(Buffer.concat([Buffer.from(`interlinked/1 ${sender} ${runner} ${event} ${bytes.length}\n`), bytes]));
  });
}

function viaHook(runner, event, folder, bytes) {
  return new Promise((succeed, fail) => {
    const chunks = [];
    const hook = spawn(LAUNCHER, ["--runner", runner, "--event", event], {
      cwd: existsSync(folder) ? folder : "/",
      stdio: ["pipe", "pipe", "ignore"],
    });
    // Node's own `timeout` would keep the agent alive if the hook could not be started.
    const deadline = setTimeout(() => hook.kill("SIGKILL"), DEADLINE_MS).unref();
    hook.on("error", fail);
    hook.on("close", (code, signal) => {
      clearTimeout(deadline);
      if (code === 0) succeed(Buffer.concat(chunks).toString());
      else fail(new Error(`its hook ended with ${signal ?? code}`));
    });
    hook.stdout.on("data", (chunk) => chunks.push(chunk));
    hook.stdin.on("error", () => {}); // how the hook ends says more
    hook.stdin.end(bytes);
  });
}
