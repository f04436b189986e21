// Keeps a project's own ESLint loaded. Each line of input is a request to lint some texts, and gets one answer.
//
// Type-aware rules hold other files in memory, and nothing tells them of a change. So this notes each file that is
// read or looked for in vain. A changed source is linted again first, which renews it. After any other change the
// answer is `isOutdated`, and the harness starts a new server.

const fs = require("node:fs");
const inspector = require("node:inspector");
const { createRequire } = require("node:module");
const path = require("node:path");
const readline = require("node:readline");
const { fileURLToPath } = require("node:url");

const MOST_RENEWED = 10;
const SOURCE = /\.(?:[cm]?[jt]sx?|vue|svelte|astro)$/;
const { readFileSync, statSync } = fs;
const [program, settings] = process.argv.splice(2);
const stamps = new Map(); // of the files that ESLint's state depends on
const scripts = new Set(); // those of them that have been run, such as the config
const shown = new Map(); // the text that each file was last linted with

function stampOf(file) {
  try {
    const status = statSync(file, { bigint: true });
    return `${status.ino} ${status.size} ${status.ctimeNs}`;
  } catch {
    return "absent";
  }
}

function textOf(file) {
  return stampOf(file) === "absent" ? null : readFileSync(file, "utf8").replace(/^\ufeff/, "");
}

function note(file) {
  if (typeof file === "string" && !/\/(?:node_modules|\.yarn)\//.test(file) && !stamps.has(path.resolve(file))) {
    stamps.set(path.resolve(file), stampOf(file));
  }
}

fs.readFileSync = (file, ...rest) => {
  note(file);
  return readFileSync(file, ...rest);
};
fs.statSync = (file, ...rest) => {
  if (SOURCE.test(String(file)) && stampOf(file) === "absent") note(file);
  return statSync(file, ...rest);
};

// ES modules are not read through `fs`, but the debugger lists all that have been loaded.
function noteScripts() {
  const session = new inspector.Session();
  session.connect();
  session.on("Debugger.scriptParsed", ({ params }) => {
    if (params.url.startsWith("file:")) {
      note(fileURLToPath(params.url));
      scripts.add(fileURLToPath(params.url));
    }
  });
  session.post("Debugger.enable");
  session.disconnect();
}

async function load() {
  const beside = path.join(path.dirname(program), "..", "any.js"); // of node_modules/.bin
  const places = [fs.realpathSync(program), beside, path.resolve("any.js")];
  const place = places.find((each) => {
    try {
      return createRequire(each).resolve("eslint");
    } catch {
      return false;
    }
  });
  const { ESLint, loadESLint } = createRequire(place)("eslint");
  return new (loadESLint ? await loadESLint() : ESLint)(JSON.parse(settings));
}

async function lint(eslint, file, text) {
  shown.set(file, text);
  return eslint.lintText(text, { filePath: file });
}

// The files that ESLint must be shown before it lints `texts`, or null if that would not be enough.
async function staleFiles(eslint, texts) {
  const changed = [...stamps].filter(([file, stamp]) => stampOf(file) !== stamp).map(([file]) => file);
  const stale = new Map();
  for (const file of new Set([...changed, ...shown.keys()])) {
    const text = texts[file] ?? textOf(file);
    if (changed.includes(file)) {
      const isNew = stamps.get(file) === "absent";
      if (isNew || text === null || scripts.has(file) || !SOURCE.test(file)) return null;
      if (!file.startsWith(`${process.cwd()}/`) || (await eslint.isPathIgnored(file))) return null;
      stamps.set(file, stampOf(file));
    }
    if (text === null) return null;
    if (text !== shown.get(file)) stale.set(file, text);
  }
  return [...stale.keys()].filter((file) => !(file in texts)).length > MOST_RENEWED ? null : stale;
}

async function answer(eslint, { texts, wanted }) {
  const stale = await staleFiles(eslint, texts);
  if (stale === null) return { isOutdated: true };
  for (const [file, text] of [...stale, ...Object.entries(texts).filter(([each]) => !shown.has(each))]) {
    // The one file that is wanted is renewed by being linted, as long as that comes last.
    if (file !== wanted[0]) await lint(eslint, file, text);
  }
  const results = [];
  for (const file of wanted) results.push(...(await lint(eslint, file, texts[file])));
  return { results: results.map(({ filePath, messages }) => ({ filePath, messages })) };
}

async function warmUp(eslint, candidates) {
  for (const file of candidates) {
    if (!(await eslint.isPathIgnored(file))) return answer(eslint, { texts: { [file]: textOf(file) }, wanted: [file] });
  }
  return { results: [] };
}

async function serve() {
  const eslint = await load();
  let hasConfig = false;
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const request = JSON.parse(line);
    const reply = await (request.candidates ? warmUp(eslint, request.candidates) : answer(eslint, request));
    if (!hasConfig) noteScripts();
    hasConfig = true;
    const body = Buffer.from(JSON.stringify(reply));
    process.stdout.write(Buffer.concat([Buffer.from(`Content-Length: ${body.length}\r\n\r\n`), body]));
  }
}

serve().catch((error) => {
  console.error(String(error));
  process.exit(1);
});
