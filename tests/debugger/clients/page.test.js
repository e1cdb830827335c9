// Opens `--report` pages in headless Chromium. With SCREENSHOTS set to a folder, it keeps pictures.
"use strict";

const assert = require("node:assert/strict");
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { after, test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");
const { croq, kernelPath, lineOf } = require("./common.js");

const ring = kernelPath("ring.co");
const folder = fs.mkdtempSync(path.join(os.tmpdir(), "croq-page-"));
const browser = chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });

after(async () => {
  await (await browser).close();
  fs.rmSync(folder, { recursive: true });
});

/**
 * Runs croq and opens its page, which must load nothing else and raise no error.
 * @param {string} name
 * @param {string[]} words
 * @param {number} status
 */
async function open(name, words, status) {
  const file = path.join(folder, `${name}.html`);
  const run = spawnSync(croq, [...words, "--report", file], { encoding: "utf8" });
  assert.equal(run.status, status, run.stdout + run.stderr);
  const page = await (await browser).newPage({ viewport: { width: 1440, height: 900 } });
  /** @type {string[]} */
  const surprises = [];
  page.on("pageerror", (error) => surprises.push(error.message));
  page.on("console", (message) => surprises.push(message.text()));
  page.on("dialog", (dialog) => surprises.push(dialog.message()));
  page.on("request", (request) => request.url().endsWith(`${name}.html`) || surprises.push(request.url()));
  await page.goto(pathToFileURL(file).href);
  assert.deepEqual(surprises, []);
  if (process.env.SCREENSHOTS) await page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}.png`), fullPage: true });
  return page;
}

test("a race shows its lanes, its arrows and its pair", async () => {
  const page = await open("race", ["verify", ring, "-D", "FAULT=1", "--shape", "M=64,K=256"], 1);
  const names = await page.locator(".names text").allTextContents();
  for (const name of ["thread 0", "warpgroup 1", "a_s[0]", "a_s[1]", "full[0]", "empty[1]"]) assert.ok(names.includes(name), name);
  assert.ok((await page.locator(".arrow.release").count()) >= 6);
  assert.equal(await page.locator(".arrow.race").count(), 1);

  const read = page.locator(".span.faulty.read");
  const [reading, writing] = [await read.boundingBox(), await page.locator(".span.faulty.write").boundingBox()];
  assert.ok(reading && writing && writing.x < reading.x + reading.width, "the load starts while the MMA reads");
  await read.hover();
  assert.match(await page.locator(".tooltip").innerText(), /warpgroup 1 at k = 0/);
  await read.click();
  assert.equal(await page.locator(".chosen").getAttribute("id"), `f0-0-${lineOf(ring, "product = mma")}`);

  await page.getByTitle("Zoom in").click();
  assert.ok(((await read.boundingBox())?.width ?? 0) > 1.5 * reading.width);
});

test("a deadlock shows its cycle", async () => {
  const page = await open("cycle", ["run", kernelPath("../../../corpus/faults/wait_cycle_bad.co")], 1);
  assert.equal(await page.locator(".span.faulty.wait").count(), 3);
  assert.equal(await page.locator(".arrow.waits-for").count(), 3);
});

test("a correct kernel shows its verdicts and an unmarked timeline", async () => {
  const page = await open("clean", ["verify", ring], 0);
  assert.equal(await page.locator(".verdict").count(), 6);
  assert.ok((await page.locator(".span.mma").count()) > 0);
  assert.equal(await page.locator(".span.faulty").count(), 0);
});

test("source text stays text", async () => {
  const file = kernelPath("scalar.co");
  const page = await open("text", ["run", file, "--kernel", "two_faults"], 1);
  assert.equal(await page.locator("#f0-0-1").textContent(), fs.readFileSync(file, "utf8").split("\n")[0]);
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.locator(".finding .timeline").count(), 2);
});

test("a mismatch shows where it lies", async () => {
  const source = path.join(folder, "rows.co");
  const native = path.join(folder, "rows.cpp");
  /** @param {string} value */
  const write = (value) => fs.writeFileSync(source, `__co__ void rows(global s32 [64, 96] y) {
  parallel row by 64 : block {
    parallel t by 96 : thread { y.at(row, t) = ${value}; }
  }
}`);
  write("row >= 32 && t % 8 < 2 ? 0 : t + 1");
  assert.equal(spawnSync(croq, ["build", source, "-t", "cpu", "--emit", "source", "-o", native]).status, 0);
  write("t + 1");
  const page = await open("mismatch", ["diff", source, "-t", "cpu", "--native", native], 1);
  assert.match(await page.locator(".heat-map figcaption").first().innerText(), /768 of 6144 elements differ/);
  const painted = await page.locator("canvas").first().evaluate((/** @type {HTMLCanvasElement} */ canvas) =>
    [[0, 0], [1, 40], [2, 40]].map(([x, y]) => (canvas.getContext("2d")?.getImageData(x, y, 1, 1).data[3] ?? 0) > 0));
  assert.deepEqual(painted, [false, true, false]);
});
