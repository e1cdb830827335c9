// Drives `croq lsp` with the protocol library of VS Code.
"use strict";

const assert = require("node:assert/strict");
const { spawn, spawnSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { test } = require("node:test");
const { pathToFileURL } = require("node:url");
const lsp = require("vscode-languageserver-protocol/node");
const { croq } = require("./common.js");

const corpus = path.join(__dirname, "../../../corpus");
const racy = fs.readFileSync(path.join(corpus, "faults/missing_barrier_bad.co"), "utf8");
const scale = `#define WIDE 64
//@ let twice[i] = 2 * x[i]
//@ ensures y[j] == twice[j]
__co__ void scale(global f32 [N] x, global f32 [N] y) {
  parallel b by cdiv(N, WIDE) : block {
    shared f32 [WIDE] tile;
    dma.copy.zfill x.subspan(WIDE).at(b) => tile;
    parallel t by WIDE : thread {
      /* é😀 */ i = b * WIDE + t;
      if (i < N) { y.at(i) = 2.0f * tile.at(t); }
    }
  }
}
void host() { scale(0, 0); }
`;

/** An editor with one document. */
class Editor {
  /** @param {import("node:test").TestContext} t @param {string} text @param {string[]} options */
  static async open(t, text, options = [], capabilities = {}) {
    const editor = new Editor(options);
    t.after(() => editor.close());
    await editor.connection.sendRequest("initialize", { processId: null, rootUri: null, capabilities });
    editor.text = text;
    await editor.notify("textDocument/didOpen", { textDocument: { uri: editor.uri, languageId: "croqtile", version: 1, text } });
    return editor;
  }

  /** @param {string[]} options */
  constructor(options) {
    this.folder = fs.mkdtempSync(path.join(os.tmpdir(), "croq é "));
    this.uri = pathToFileURL(path.join(this.folder, "k.co")).href;
    this.text = "";
    this.version = 1;
    /** @type {lsp.PublishDiagnosticsParams[]} */
    this.published = [];
    this.server = spawn(croq, ["lsp", ...options], { stdio: ["pipe", "pipe", "inherit"] });
    this.connection = lsp.createProtocolConnection(this.server.stdout, this.server.stdin);
    this.connection.onNotification("textDocument/publishDiagnostics", (params) => void this.published.push(params));
    this.connection.listen();
  }

  async close() {
    await this.connection.sendRequest("shutdown");
    const ended = once(this.server, "exit");
    await this.connection.sendNotification("exit");
    assert.deepEqual(await ended, [0, null]);
    fs.rmSync(this.folder, { recursive: true });
  }

  /** @param {string} method @param {object} params */
  notify(method, params) {
    return this.connection.sendNotification(method, params);
  }

  /** @param {string} text */
  type(text) {
    this.text = text;
    return this.notify("textDocument/didChange", { textDocument: { uri: this.uri, version: ++this.version }, contentChanges: [{ text }] });
  }

  /** The place of the `|` in a piece of the text. @param {string} marked */
  at(marked) {
    const offset = this.text.indexOf(marked.replace("|", ""));
    assert.notEqual(offset, -1, marked);
    const lines = this.text.slice(0, offset + marked.indexOf("|")).split("\n");
    return { line: lines.length - 1, character: lines[lines.length - 1].length };
  }

  /** @param {string} method @returns {Promise<any>} */
  ask(method, marked = "|", more = {}) {
    const range = { start: { line: 0, character: 0 }, end: { line: 9999, character: 0 } };
    const name = method.includes("/") ? method : `textDocument/${method}`;
    return this.connection.sendRequest(name, { textDocument: { uri: this.uri }, position: this.at(marked), range, ...more });
  }

  /** It waits for the proof. @returns {Promise<string>} */
  async verdict() {
    return (await this.ask("codeLens"))[0].command.title;
  }

  get diagnostics() {
    return this.published.filter(({ uri }) => uri === this.uri).slice(-1)[0].diagnostics;
  }

  /** @param {lsp.WorkspaceEdit} edit */
  edited(edit) {
    const offset = (/** @type {lsp.Position} */ { line, character }) =>
      this.text.split("\n").slice(0, line).reduce((sum, one) => sum + one.length + 1, character);
    const edits = [...(edit.changes?.[this.uri] ?? [])].sort((a, b) => offset(b.range.start) - offset(a.range.start));
    return edits.reduce((text, { range, newText }) => text.slice(0, offset(range.start)) + newText + text.slice(offset(range.end)), this.text);
  }
}

for (const ending of ["\n", "\r\n"]) {
  test(`a race in unsaved text is linked, fixed and proved, with lines that end in ${JSON.stringify(ending)}`, async (t) => {
    const editor = await Editor.open(t, racy.replaceAll("\n", ending));
    assert.match(await editor.verdict(), /^failed race/);
    const [race] = editor.diagnostics;
    assert.equal(race.code, "race-threads");
    const lines = [race.range.start.line, race.relatedInformation?.[0].location.range.start.line];
    assert.deepEqual(lines, [editor.at("|line.at(t) =").line, editor.at("|value = line").line]);
    const [fix] = await editor.ask("codeAction");
    assert.equal(fix.kind, "quickfix");
    await editor.type(editor.edited(fix.edit));
    assert.equal(editor.text.split(ending).length, editor.text.split("\n").length);
    assert.match(await editor.verdict(), /^proved bounds, .*race/);
    assert.deepEqual(editor.diagnostics, []);
  });
}

test("an inferred condition is a quick fix, and a failure opens in the debugger", async (t) => {
  const editor = await Editor.open(t, scale.replace("if (i < N)", "if (i >= 0)"));
  assert.match(await editor.verdict(), /requires N % 64 == 0/);
  /** @type {lsp.CodeAction[]} */
  const actions = await editor.ask("codeAction");
  const { program, kernel, args } = actions.find(({ command }) => command?.command === "croq.debug")?.command?.arguments?.[0];
  fs.writeFileSync(program, editor.text);
  assert.match(spawnSync(croq, ["debug", program, "--kernel", kernel, ...args, "--batch"], { encoding: "utf8" }).stdout, /out-of-bounds/);
  await editor.type(editor.edited(actions.find(({ title }) => title.includes("assert"))?.edit ?? {}));
  assert.match(await editor.verdict(), /^proved/);
});

test("rules come before the proof, and a proof of an older text is never shown", async (t) => {
  const editor = await Editor.open(t, racy);
  await editor.type(scale.replace("tile.at(t)", "tale.at(t)"));
  await editor.ask("hover");
  assert.deepEqual(editor.diagnostics.map(({ code }) => code), ["unknown-name"]);
  await editor.type(scale);
  assert.match(await editor.verdict(), /^proved/);
  const later = editor.published.filter(({ version }) => Number(version) > 1).flatMap(({ diagnostics }) => diagnostics);
  assert.deepEqual(later.filter(({ code }) => code !== "unknown-name"), []);
});

test("each edit gets its findings without a request", async (t) => {
  const editor = await Editor.open(t, scale);
  for (let nth = 0; nth < 100; ++nth) {
    const published = new Promise((resolve) =>
      editor.connection.onNotification("textDocument/publishDiagnostics", ({ version, diagnostics }) => version === editor.version && resolve(diagnostics[0]?.message)),
    );
    await editor.type(scale.replace("tile.at(t)", `tale${nth}.at(t)`));
    assert.match(await published, new RegExp(`tale${nth}`));
  }
});

test("an edit stops a proof that would not end", async (t) => {
  const endless = "__co__ void k(global s32 [1] x) { parallel t by 1 { mutable int i = 1; while (i != 0) { i = i + 2; } x.at(0) = i; } }";
  const options = ["--timeout", "10000", "--max-steps", "1000000000000"];
  const editor = await Editor.open(t, endless, options, { workspace: { codeLens: { refreshSupport: true } } });
  assert.equal(await editor.verdict(), "verifying");
  await editor.type(scale);
  for (let isProved = false; !isProved; ) {
    const refreshed = new Promise((resolve) => editor.connection.onRequest("workspace/codeLens/refresh", () => resolve(null)));
    isProved = (await editor.verdict()) !== "verifying";
    if (!isProved) await refreshed;
  }
  assert.match(await editor.verdict(), /^proved/);
});

test("an unsaved header counts, and its errors are marked where it is included", async (t) => {
  const editor = await Editor.open(t, scale.replace("#define WIDE 64", '#include "sizes.h"'));
  const uri = pathToFileURL(path.join(editor.folder, "sizes.h")).href;
  await editor.notify("textDocument/didOpen", { textDocument: { uri, languageId: "cpp", version: 1, text: "#define WIDE 64\n" } });
  assert.match(await editor.verdict(), /^proved/);
  assert.equal((await editor.ask("definition", "[W|IDE]")).uri, uri);
  await editor.notify("textDocument/didChange", { textDocument: { uri, version: 2 }, contentChanges: [{ text: "#define WIDE 64\n#error no\n" }] });
  await editor.verdict();
  const [{ range, relatedInformation }] = editor.diagnostics;
  assert.deepEqual([range.start.line, relatedInformation?.[0].location.uri], [0, uri]);
});

test("hovers and hints tell what the text leaves unsaid, also while it is broken", async (t) => {
  const editor = await Editor.open(t, scale.replace("/* é😀 */ ", ""));
  for (const text of [editor.text, editor.text.replace("2.0f * tile", "2.0f * * (\ntile")]) {
    await editor.type(text);
    assert.match((await editor.ask("hover", "=> ti|le")).contents.value, /shared f32 \[64\]/);
    /** @type {lsp.InlayHint[]} */
    const hints = await editor.ask("inlayHint");
    const on = (/** @type {string} */ marked) => hints.filter(({ position }) => position.line === editor.at(marked).line).map(({ label }) => label);
    assert.deepEqual(on("|parallel b"), ["shared: 256 bytes"]);
    assert.deepEqual(on("|dma.copy"), ["implied block barrier"]);
    assert.deepEqual(on("|i = b"), [": s32"]);
  }
  await editor.type(fs.readFileSync(path.join(corpus, "faults/arrival_count.co"), "utf8"));
  assert.match(JSON.stringify(await editor.ask("inlayHint")), /\w+: \d+ arrivals/);
});

test("names are found and renamed, in contracts and in the host's C++ too", async (t) => {
  const editor = await Editor.open(t, scale);
  assert.deepEqual((await editor.ask("definition", "y.at(|i)")).range.start, editor.at("|i = b"));
  assert.deepEqual((await editor.ask("definition", "== tw|ice")).range.start, editor.at("let |twice"));
  assert.equal((await editor.ask("references", "[N] |x", { context: { includeDeclaration: false } })).length, 2);
  const renamed = async (/** @type {string} */ marked, /** @type {string} */ newName) => editor.edited(await editor.ask("rename", marked, { newName }));
  assert.equal(await renamed("[N] |x", "input"), scale.replace(/\bx\b/g, "input"));
  assert.equal(await renamed("y[|j]", "n"), scale.replaceAll("[j]", "[n]"));
  assert.equal(await renamed("let |twice", "two"), scale.replaceAll("twice", "two"));
  assert.equal(await renamed("{ sc|ale(0", "grow"), scale.replaceAll("scale", "grow"));
  for (const taken of ["t", "N", "shared", "a b", ""]) await assert.rejects(renamed("|i = b", taken), /taken|not a name/);
  const outline = await editor.ask("documentSymbol");
  assert.deepEqual(outline[1].children.map((/** @type {lsp.DocumentSymbol} */ { name }) => name), ["N", "x", "y", "tile", "twice"]);
  await editor.type(scale.replace("if (i < N)", '__cpp__("(void)i;");\nif (i < N)'));
  await assert.rejects(renamed("|i = b", "k"), /pasted C\+\+ on line 10/);
});

test("completion and signatures go by the place", async (t) => {
  const editor = await Editor.open(t, scale.replace("y.at(i) = 2.0f * tile.at(t);", "y.at(__fmaf(ti, tile."));
  const labels = async (/** @type {string} */ marked) => (await editor.ask("completion", marked)).map((/** @type {lsp.CompletionItem} */ { label }) => label);
  const has = (/** @type {string[]} */ all, /** @type {string[]} */ some) => some.filter((one) => all.includes(one));
  assert.deepEqual(has(await labels("(ti|,"), ["tile", "t", "WIDE", "__exp", "twice", "subspan"]), ["tile", "t", "WIDE", "__exp"]);
  assert.deepEqual(has(await labels(", tile.|"), ["subspan", "tile"]), ["subspan"]);
  assert.deepEqual(has(await labels("dma.|copy"), ["copy.async", "at"]), ["copy.async"]);
  assert.deepEqual(has(await labels("== |twice"), ["twice", "x", "N", "sum", "tile"]), ["twice", "x", "N", "sum"]);
  const help = await editor.ask("signatureHelp", "(ti, |tile");
  assert.deepEqual([help.signatures[0].label, help.activeParameter], ["__fmaf(a, b, c)", 1]);
  assert.equal((await editor.ask("signatureHelp", "y.at(|")).signatures[0].label, "y.at(N)");

  const builtins = (await labels("(ti|,")).filter((/** @type {string} */ label) => label.startsWith("__"));
  for (const name of builtins) {
    await editor.type(`__co__ void k() { parallel t by 32 { ${name}(t); } }`);
    await editor.ask("hover");
    assert.doesNotMatch(JSON.stringify(editor.diagnostics), /there is no builtin/);
  }
});

test("the generated code of a line is marked", async (t) => {
  const editor = await Editor.open(t, scale);
  const { text, lines } = await editor.ask("croq/generatedCode", "|y.at(i)");
  assert.match(lines.map((/** @type {number} */ line) => text.split("\n")[line]).join("\n"), /y\[.*tile\[/);
});

test("no request at any place of a text that is cut short fails the server", async (t) => {
  const editor = await Editor.open(t, "");
  for (let length = 0; length < scale.length; length += 7) {
    await editor.type(scale.slice(0, length));
    const position = { line: editor.text.split("\n").length - 1, character: length % 50 };
    for (const method of ["hover", "completion", "signatureHelp", "definition", "references", "documentSymbol", "inlayHint", "codeAction"])
      await editor.ask(method, "|", { position });
  }
  await assert.rejects(editor.ask("hover", "|", { position: "here" }), { code: -32602 });
  await assert.rejects(editor.ask("nothing"), { code: -32601 });
});
