// Opens a report in Chromium, and prints as JSON what a reader would find there.
// Usage: node read_page.mjs CHROMIUM FILE
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const { chromium } = createRequire(new URL("../tools/", import.meta.url))("playwright-core");
const [executablePath, file] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
const page = await browser.newPage({ viewport: { width: 360, height: 740 } });
const found = { requests: [], problems: [], contrast: {}, background: {} };
page.on("request", (request) => found.requests.push(request.url()));
page.on("console", (message) => found.problems.push(message.text()));
page.on("dialog", (dialog) => found.problems.push(dialog.message()) && dialog.dismiss());
await page.goto(pathToFileURL(file).href);

// Tab to the first step that is closed, and open it.
const isOnClosedStep = () => document.activeElement.matches("details:not([open]) > summary");
for (let presses = 0; presses < 50 && !(await page.evaluate(isOnClosedStep)); presses++) {
  await page.keyboard.press("Tab");
}
await page.keyboard.press("Enter");
found.openedByKeyboard = await page.evaluate(() => document.activeElement.parentElement.innerText);

await page.evaluate(() => document.querySelectorAll("details").forEach((each) => (each.open = true)));
Object.assign(
  found,
  await page.evaluate(() => ({
    text: document.body.innerText,
    tags: [...new Set([...document.body.querySelectorAll("*")].map((each) => each.localName))],
    marks: [...document.querySelectorAll("nav a")].map((each) => each.ariaLabel),
    keywords: [...document.querySelectorAll("pre .k")].map((each) => each.textContent),
    deadLinks: [...document.links].filter((each) => !document.querySelector(each.hash)).length,
    overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
  })),
);

// The lowest ratio, as WCAG defines it, between any text and what lies behind it.
function lowestContrast() {
  const luminance = (colour) => {
    const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = colour.match(/[\d.]+/g).map((each) => linear(each / 255));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour.startsWith("rgba") ? behind(element.parentElement) : colour;
  };
  const ratios = [...document.body.querySelectorAll("*")].map((each) => {
    const ratio = luminance(getComputedStyle(each).color) / luminance(behind(each));
    return Math.max(ratio, 1 / ratio);
  });
  return Math.min(...ratios);
}

for (const colorScheme of ["light", "dark"]) {
  await page.emulateMedia({ colorScheme });
  found.contrast[colorScheme] = await page.evaluate(lowestContrast);
  found.background[colorScheme] = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
}
await browser.close();
console.log(JSON.stringify(found));
